"""Simulate a run's time against ranks, with SimGrid SMPI.

Given a job, runs it once on one rank to trace the processor time of each piece of its work, and
plays that trace. Without one, plays a harvest of states that are all about alike.
"""

import argparse
import os
import subprocess
import tempfile
from array import array
from collections import defaultdict
from dataclasses import dataclass, field
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
PLATFORM = """<?xml version='1.0'?>
<!DOCTYPE platform SYSTEM "https://simgrid.org/simgrid.dtd">
<platform version="4.1">
  <cluster id="cluster" prefix="node" suffix="" radical="0-{last}" speed="1Gf"
           bw="1.25GBps" lat="10us"/>
</platform>
"""
SETTINGS = [
    "smpi/simulate-computation:no",
    "smpi/iprobe:0",
    "smpi/test:0",
    "smpi/wtime:0",
    "smpi/allreduce:rdb",
    "contexts/stack-size:256",
]
TRACED = Path(os.environ.get("COSTATE_BUILD", ROOT / "build")) / "tests/costate_traced"
FLAGGED = 3
PLAYED_UPDATES = 16  # of a training, whose time is scaled up from theirs
MERGE_SECONDS_A_DOUBLE = 1e-9
GROUPS = {"critic": "training", "round": "training", "train": "training", "today": "harvest"}
# All but the last two describe the harvest that is played without a job. They were measured: see
# docs/performance.md.
COSTS = {
    "items": (65536, "items in all"),
    "pieces": (128, "pieces an item"),
    "seconds": (0.17, "mean time of an item"),
    "piece_size": (55, "doubles a piece"),
    "sum_size": (87, "doubles in the sum of an item's pieces"),
    "output_size": (2756, "doubles an output"),
    "datasets": (36, "datasets that an output is written to"),
    "write_call": (4e-6, "seconds that any one write takes"),
    "write_rate": (1e9, "bytes written a second"),
}


@dataclass
class Stage:
    """As scaling.c's StageHead and rows. `unplayed` seconds are spent on any number of ranks."""

    name: str
    parts: int = 0
    sizes: list[float] = field(default_factory=list)
    rows: list[list[float]] = field(default_factory=list)
    unplayed: float = 0
    scale: float = 1
    work: float = 0  # its seconds on one rank

    def script(self, options: argparse.Namespace) -> bytes:
        items = 0 if self.parts else self.rows[-1][0] + 1
        head = [len(self.rows), self.parts, items, *self.sizes]
        head += [options.write_call, options.write_rate]
        return array("d", head + [value for row in self.rows for value in row]).tobytes()


def read_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.ArgumentDefaultsHelpFormatter
    )
    parser.add_argument("job", nargs="?", type=Path, help="a job to trace, or a kept trace")
    parser.add_argument("--set", action="append", default=[], help="as for costate")
    parser.add_argument("--keep", type=Path, help="keep the trace in this file, named *.trace")
    parser.add_argument("--ranks", type=int, nargs="+", default=[16, 64, 256, 1024], help="ranks")
    for name, (default, meaning) in COSTS.items():
        flag = "--" + name.replace("_", "-")
        parser.add_argument(flag, type=type(default), default=default, help=meaning)
    return parser.parse_args()


def even_harvest(options: argparse.Namespace) -> Stage:
    """Items differ in cost by a tenth either way, so that the ranks do not march in step."""
    pieces, merging = options.pieces, MERGE_SECONDS_A_DOUBLE * options.piece_size
    each = options.seconds / pieces - merging
    rows = [
        [item, pieces, each * (0.9 + item * 37 % 101 / 500), merging, 0, pieces]
        for item in range(options.items)
    ]
    sizes = [pieces, options.piece_size, options.sum_size, options.output_size]
    sizes += [options.datasets, options.output_size]
    return Stage("harvest", sizes=sizes, rows=rows, work=options.items * options.seconds)


def traced_farm(words: list[str], rows: list[list[float]], rest: float) -> Stage:
    work = rest + sum(sum(row[2:5]) for row in rows)
    sizes = [float(word) for word in words[:6]]
    return Stage(words[6], sizes=sizes, rows=sorted(rows), unplayed=rest, work=work)


def traced_training(words: list[str], seconds: list[float], rest: float) -> Stage:
    """Some steps from all through it stand for the rest, and are given their mean time."""
    parts, size, updates = map(int, words[:3])
    step = parts * updates
    steps, played = len(seconds) // step, max(1, PLAYED_UPDATES // updates)
    firsts = [(2 * i + 1) * steps // (2 * played) * step for i in range(played)]
    chosen = [value for first in firsts for value in seconds[first : first + step]]
    level = sum(seconds) / steps / (sum(chosen) / played)
    rows = [
        [rest / steps / updates, *(level * value for value in chosen[first : first + parts])]
        for first in range(0, len(chosen), parts)
    ]
    sizes: list[float] = [0, 0, 0, size + 1, 0, 0]
    return Stage(words[3], parts, sizes, rows, scale=steps / played, work=rest + sum(seconds))


def read_trace(path: Path) -> list[Stage]:
    """trace.c gives the format."""
    serial, head = Stage("serial"), [""]
    stages: list[Stage] = []
    rows: list[list[float]] = []
    for kind, *words in map(str.split, path.read_text().splitlines()):
        if kind == "serial":
            serial.work = serial.unplayed = serial.work + float(words[0])
        elif kind in ("farm", "learn"):
            head, rows = [kind, *words], []
        elif kind != "rest":
            rows.append([float(word) for word in words])
        elif head[0] == "farm":
            stages.append(traced_farm(head[1:], rows, float(words[0])))
        else:
            stages.append(traced_training(head[1:], [row[0] for row in rows], float(words[0])))
    return [*stages, serial]


def trace_job(options: argparse.Namespace, folder: Path) -> list[Stage]:
    if options.job.suffix == ".trace":
        return read_trace(options.job)
    trace = options.keep or folder / "job.trace"
    words = [str(TRACED), "run", str(options.job), "-q", f"--output={folder}/out.h5"]
    words += [f"--set={setting}" for setting in options.set]
    done = subprocess.run(words, env=os.environ | {"COSTATE_TRACE": str(trace)}, check=False)
    if done.returncode != FLAGGED:
        done.check_returncode()
    return read_trace(trace)


def build(folder: Path) -> Path:
    src = ROOT / "src"
    sources = [path for path in src.glob("runtime/shard/*.c") if not path.name.startswith("sum")]
    sources += [src / f"core/{name}.c" for name in ("arena", "error", "memory")]
    sources.append(src / "runtime/run/writer.c")
    sources += ROOT.glob("bench/scaling*.c")
    flags = ["-O2", "-D_GNU_SOURCE", "-DSMPI_NO_OVERRIDE_MALLOC", f"-I{src}"]
    flags.append("-Wl,-Bsymbolic")  # scaling_stubs.c's MPI calls come before SMPI's
    program = folder / "scaling"
    subprocess.run(["smpicc", *flags, *sources, "-o", program], check=True)
    return program


def simulate(
    program: Path, ranks: int, stages: list[Stage], options: argparse.Namespace
) -> tuple[dict[str, float], float]:
    """The seconds of each group of stages, and those of them in which rank 0 wrote."""
    platform, script = program.with_name("platform.xml"), program.with_name("script")
    platform.write_text(PLATFORM.format(last=ranks - 1))
    script.write_bytes(b"".join(stage.script(options) for stage in stages if stage.rows))
    words = ["smpirun", "-np", ranks, "-platform", platform, "--log=root.thres:error"]
    words += [*(f"--cfg={setting}" for setting in SETTINGS), program, script]
    lines = iter(subprocess.check_output(list(map(str, words)), cwd=program.parent).splitlines())
    groups: dict[str, float] = defaultdict(float)
    writing = 0.0
    for stage in stages:
        seconds, written = map(float, next(lines).split()) if stage.rows else (0, 0)
        groups[GROUPS.get(stage.name, stage.name)] += stage.scale * seconds + stage.unplayed
        writing += written
    return groups, writing


def main() -> None:
    options = read_options()
    with tempfile.TemporaryDirectory() as folder:
        program = build(Path(folder))
        stages = trace_job(options, Path(folder)) if options.job else [even_harvest(options)]
        work = sum(stage.work for stage in stages)
        print(f"Simulated, from {work:.2f} s on one rank:")
        print("ranks    seconds  efficiency  writer busy  stages")
        for ranks in options.ranks:
            groups, writing = simulate(program, ranks, stages, options)
            seconds = sum(groups.values())
            print(
                f"{ranks:5}  {seconds:9.2f}  {work / (ranks * seconds):10.1%}",
                f"{writing / seconds:12.1%} ",
                ", ".join(f"{name} {each:.2f}" for name, each in groups.items()),
                flush=True,
            )


if __name__ == "__main__":
    main()
