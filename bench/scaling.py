"""Simulate the scheduler's efficiency against ranks, with SimGrid SMPI."""

import argparse
import subprocess
import tempfile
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
# In the order of scaling.c's arguments. The defaults were measured: see docs/slurm.md.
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


def read_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.ArgumentDefaultsHelpFormatter
    )
    parser.add_argument("--ranks", type=int, nargs="+", default=[16, 64, 256, 1024], help="ranks")
    for name, (default, meaning) in COSTS.items():
        flag = "--" + name.replace("_", "-")
        parser.add_argument(flag, type=type(default), default=default, help=meaning)
    return parser.parse_args()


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


def simulate(program: Path, ranks: int, options: argparse.Namespace) -> list[float]:
    """The seconds of the whole run, and those of them in which rank 0 wrote."""
    platform = program.with_name("platform.xml")
    platform.write_text(PLATFORM.format(last=ranks - 1))
    words = ["smpirun", "-np", ranks, "-platform", platform, "--log=root.thres:error"]
    words += [f"--cfg={setting}" for setting in SETTINGS]
    words += [program, *(getattr(options, name) for name in COSTS)]
    printed = subprocess.check_output(list(map(str, words)), cwd=program.parent)
    return [float(word) for word in printed.split()]


def main() -> None:
    options = read_options()
    with tempfile.TemporaryDirectory() as folder:
        program = build(Path(folder))
        print("Simulated:\nranks    seconds  efficiency  writer busy")
        for ranks in options.ranks:
            seconds, writing = simulate(program, ranks, options)
            efficiency = options.items * options.seconds / (ranks * seconds)
            print(
                f"{ranks:5}  {seconds:9.2f}  {efficiency:10.1%}  {writing / seconds:11.1%}",
                flush=True,
            )


if __name__ == "__main__":
    main()
