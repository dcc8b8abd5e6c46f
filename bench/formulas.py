"""Models in formulas: accuracy, certificates and time, beside JAX, HARK and the linear kernel.

    python3 bench/formulas.py SHARED [accuracy] [jax] [hark] [linear] [industries]

SHARED is the folder of reference cases and scripts. Times are of whole default runs, on one rank
but for `industries`. `hark` needs a Python with econ-ark and sympy, named by --hark-python.
"""

import argparse
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

import h5py
import numpy as np
import yaml

ROOT = Path(__file__).resolve().parent.parent
CASES = {
    "heston": "B1",
    "heston-limited": "B2",
    "vasicek": "C",
    "floor": "D1",
    "floor-capped": "D2",
    "target": "D3",
    "life-cycle-5": "A5",
    "life-cycle-10": "A10",
}
LINEAR = ("dividend-35y", "spender-30y", "fixed-mix-30y", "stocks-bonds-30y", "three-speeds")
# The value at today's state, from grid.py, whose first row is made to read that state.
VALUE = """
import grid, numpy as np, sys
name, wealth, factor = sys.argv[1], float(sys.argv[2]), float(sys.argv[3])
case, read = grid.CASES[name], grid.read
if name == "C":
    print(case.solve(0.0, factor)["value"])
else:
    x = factor if name[0] == "B" else wealth - (case.reserve(0.0) if name[0] == "D" else 0)
    grid.read = lambda equation, nodes, w, t, _: read(equation, nodes, w, t, x)
    print(case.rows(800)[0]["value"])
"""


def timed(*words: object) -> tuple[float, float, str]:
    """CPU seconds, wall seconds and the output."""
    before, start = resource.getrusage(resource.RUSAGE_CHILDREN), time.monotonic()
    done = subprocess.run(
        [str(word) for word in words], capture_output=True, text=True, check=False
    )
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    if done.returncode not in (0, 1, 3) or "Traceback" in done.stderr:
        sys.exit(done.stderr)
    cpu = after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime
    return cpu, time.monotonic() - start, done.stdout


class Bench:
    def __init__(self, options: argparse.Namespace, folder: Path) -> None:
        self.options, self.folder, self.result = options, folder, folder / "result.h5"
        self.optimum, self.reference = options.shared / "optimum", options.shared / "reference"

    def run(self, job: Path, *words: str, ranks: int = 1) -> tuple[float, float, str]:
        launcher = ["mpirun", "--allow-run-as-root", "-n", ranks] if ranks > 1 else []
        self.result.unlink(missing_ok=True)
        return timed(*launcher, self.options.costate, "run", job, "-o", self.result, "-q", *words)

    def score(self, case: str) -> str:
        words = sys.executable, self.reference / "score.py", self.optimum / case, self.result
        return timed(*words)[2].strip().replace("\n", "; FAILS: ")

    def job(self, case: str) -> Any:
        return yaml.safe_load((self.optimum / case / "job.yaml").read_text())

    def save(self, job: Any) -> Path:
        (self.folder / "job.yaml").write_text(yaml.safe_dump(job, sort_keys=False))
        return self.folder / "job.yaml"

    def certificate(self, case: str) -> str:
        with h5py.File(self.result) as file:
            today = file["investor"].attrs["wealth"], file["market/initial"][()].sum()
            found = {name: data[()] for name, data in file["certificate"].items()}
        script = f"import sys; sys.path.insert(0, {str(self.reference)!r}){VALUE}"
        value = float(timed(self.reference / "python", "-c", script, CASES[case], *today)[2])
        above = (value - found["upper"]) / found["upper_se"]
        below = (found["utility"][0] - value) / found["utility_se"][0]
        outside = max(above, below, 0)
        return (
            f"gap {1e4 * found['gap'][0]:.2g} bp; the grid's value is {outside:.1f} errors outside"
        )

    def accuracy(self) -> None:
        for case in self.options.cases:
            for seed in self.options.seeds:
                cpu = self.run(self.optimum / case / "job.yaml", f"--set=seed={seed}")[0]
                figures = f"{self.score(case)}; {self.certificate(case)}"
                print(f"{case} seed {seed}: {cpu:.1f} CPU-s; {figures}", flush=True)

    def jax(self) -> None:
        for case in sorted({"life-cycle-10", "heston", "target"} & set(self.options.cases)):
            ours = self.run(self.optimum / case / "job.yaml")[0]
            theirs = timed(self.reference / "python", self.reference / "twins_jax.py", case)[0]
            print(
                f"{case}: {ours:.1f} CPU-s, JAX {theirs:.1f}: {theirs / ours:.1f} times", flush=True
            )

    def hark(self) -> None:
        wall = self.run(self.optimum / "life-cycle-10/job.yaml")[1]
        print(f"Costate: {wall:.1f} s; {self.score('life-cycle-10')}")
        print(timed(self.options.hark_python, self.reference / "hark_life_cycle.py")[2])

    def linear(self) -> None:
        """Each linear case, with its premia, drifts and utility as formulas."""
        for case in LINEAR:
            plain = self.run(self.optimum / case / "job.yaml")[0]
            with h5py.File(self.result) as file:
                weights, job = file["decoded/weights"][()], as_formulas(file)
            cpu = self.run(self.save(job))[0]
            with h5py.File(self.result) as file:
                apart = np.abs(file["decoded/weights"][()] - weights).max()
            print(
                f"{case}: {cpu / plain:.2f} times the time, weights {apart:.1e} apart", flush=True
            )

    def industries(self) -> None:
        """The saver of life-cycle-5 among 49 industries, with the bill rate as the short rate."""
        source = self.optimum / "certified/industries-20y.yaml"
        job, market = self.job("life-cycle-5"), yaml.safe_load(source.read_text())
        history = market["market"]["history"]
        history["returns"] = str(source.parent / history["returns"])
        history["predictors"]["file"] = str(source.parent / history["predictors"]["file"])
        factors = {**job["market"]["factors"], "asset_covariance": 0.003}
        job["market"] = {"rate": "tbl", "history": history, "factors": factors}
        job["constraints"] = market["constraints"]
        del job["states"]
        wall = self.run(self.save(job), *self.options.set, ranks=2)[1]
        with h5py.File(self.result) as file:
            good = file["states/status"][()] == 0
            gap = 1e4 * file["certificate/gap"][0]
        print(f"{good.sum()} of {good.size} good, gap {gap:.2g} bp, {wall:.0f} s")


def as_formulas(result: h5py.File) -> Any:
    job, market = yaml.safe_load(result.attrs["job"]), result["market"]
    given, names = job["market"], [f"`{name}`" for name in market["factor"].asstr()]
    given["assets"] = list(market["asset"].asstr())
    given["excess_return"] = [
        f"{level:.17g}"
        + "".join(f" + {a:.17g} * {name}" for a, name in zip(row, names, strict=True))
        for level, row in zip(market["excess_return"], market["loading"], strict=True)
    ]
    factors = given["factors"]
    factors["names"] = [name.strip("`") for name in names]
    drifts = zip(market["mean_reversion"], market["long_run_mean"], names, strict=True)
    factors["drift"] = [f"{speed:.17g} * ({mean:.17g} - {name})" for speed, mean, name in drifts]
    for key in ("loading", "mean_reversion", "long_run_mean"):
        del factors[key]
    power = 1 - job["investor"]["risk_aversion"]
    job["investor"]["terminal_utility"] = f"wealth^({power}) / ({power})"
    return job


def main() -> None:
    parser = argparse.ArgumentParser(description="Measure models written as formulas.")
    parser.add_argument("shared", type=lambda text: Path(text).resolve())
    parser.add_argument("parts", nargs="*", default=["accuracy", "jax", "linear", "industries"])
    parser.add_argument("--cases", nargs="+", default=list(CASES))
    parser.add_argument("--seeds", nargs="+", type=int, default=[0, 1, 2])
    parser.add_argument("--set", action="append", default=[], type=lambda text: f"--set={text}")
    parser.add_argument("--hark-python", default=sys.executable)
    parser.add_argument("--costate", default=ROOT / "build" / "costate")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        for part in options.parts:
            getattr(Bench(options, Path(folder)), part)()


if __name__ == "__main__":
    main()
