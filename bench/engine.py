"""How the benchmarks launch Costate and the JAX baseline, and print what they find."""

import argparse
import os
import resource
import subprocess
import tempfile
import time
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import h5py
import numpy as np

ROOT = Path(__file__).resolve().parent.parent


def rms(values: Any) -> float:
    return float(np.sqrt(np.mean(np.square(values))))


def children_seconds() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def print_row(*cells: object) -> None:
    """One row of a Markdown table."""
    words = (f"{cell:.3g}" if isinstance(cell, float) else str(cell) for cell in cells)
    print("| " + " | ".join(words) + " |", flush=True)


def print_header(title: str, *columns: str) -> None:
    print(f"\n## {title}\n")
    print_row(*columns)
    print_row(*["---"] * len(columns))


@dataclass
class Outcome:
    file: Any
    wall: float
    megabytes: float  # the peak of the largest process

    @property
    def seconds(self) -> float:
        return float(self.file.attrs["seconds"])

    def __getitem__(self, name: str) -> Any:
        return self.file[name][:]


def measure(words: Sequence[object], **environment: str) -> tuple[float, float]:
    """The wall time and peak megabytes of a command, which may end with flagged states."""
    with tempfile.NamedTemporaryFile("r") as usage:
        # A child of Python would start with Python's own peak, so GNU time does the counting.
        command = ["time", "--quiet", "--format=%M", f"--output={usage.name}", *map(str, words)]
        start = time.perf_counter()
        status = subprocess.call(command, stdout=subprocess.DEVNULL, env=os.environ | environment)
        if status not in (0, 3):
            raise SystemExit(f"exit status {status} from {words}")
        return time.perf_counter() - start, int(usage.read()) / 1024


class Engine:
    def __init__(self, options: argparse.Namespace) -> None:
        self.program: Path = options.costate
        self.ranks: int = options.ranks
        self.shared: Path | None = options.shared
        self.scratch = tempfile.TemporaryDirectory()
        self.folder = Path(options.out or self.scratch.name).resolve()
        self.folder.mkdir(parents=True, exist_ok=True)

    def run(
        self,
        job: Path,
        *sets: str,
        name: str = "",
        command: str = "run",
        ranks: int | None = None,
        **environment: str,
    ) -> Outcome:
        """A named result is kept, and is resumed or reused by a later call."""
        out = self.folder / f"{name or 'scratch'}.h5"
        ranks = self.ranks if ranks is None else ranks
        launcher = ["mpirun", "--allow-run-as-root", "-n", ranks] if ranks > 1 else []
        words = [self.program, command, job, "-o", out, "-q", *([] if name else ["--force"])]
        cost = measure([*launcher, *words, *(f"--set={word}" for word in sets)], **environment)
        return Outcome(h5py.File(out), *cost)

    def reference(self, name: str) -> Path:
        if not self.shared:
            raise SystemExit("this needs --shared, the folder of reference cases and scripts")
        return self.shared.resolve() / name

    def case(self, name: str) -> Path:
        return self.reference(f"cases/{name}/job.yaml")

    def expected(self, case: str, name: str) -> Any:
        return h5py.File(self.case(case).with_name("expected.h5"))[name][:]

    def baseline(self, job: Path, states: int, *flags: str) -> Outcome:
        out = self.folder / "baseline.h5"
        out.unlink(missing_ok=True)
        script = [self.reference("reference/python"), self.reference("reference/baseline.py")]
        cost = measure([*script, job, out, "--states", states, *flags])
        return Outcome(h5py.File(out), *cost)

    def first_states(self, job: Path, count: int) -> str:
        """The setting that keeps the first states of a job's states.csv."""
        lines = job.with_name("states.csv").read_text().splitlines(keepends=True)
        path = self.folder / "first_states.csv"
        path.write_text("".join(lines[: 1 + count]))
        return f"states={{file: '{path}'}}"


def main(description: str | None, sections: dict[str, Any]) -> None:
    """Runs the sections that the command line names, or all. Each is a function of an Engine."""
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("sections", nargs="*", help=f"any of: {', '.join(sections)}")
    parser.add_argument("--costate", type=Path, default=ROOT / "build/costate")
    parser.add_argument("--ranks", type=int, default=2)
    parser.add_argument("--shared", type=Path, help="the folder of reference cases and scripts")
    parser.add_argument("--out", type=Path, help="keep the results in this folder, and resume them")
    options = parser.parse_args()
    if unknown := set(options.sections) - set(sections):
        parser.error(f"unknown sections: {', '.join(sorted(unknown))}")
    engine = Engine(options)
    for name in options.sections or sections:
        sections[name](engine)
