"""The default solver: its errors against known optima, and its speed beside the JAX prototype."""

import re
import subprocess
import sys
from importlib import import_module
from pathlib import Path
from typing import Any

import h5py
import numpy as np
import yaml
from engine import ROOT, Engine, children_seconds, main, measure, print_header, print_row

CASES = ("dividend-35y", "spender-30y", "fixed-mix-30y", "stocks-bonds-30y", "three-speeds")
SEEDS = range(1000, 1100)
TRUTH_ERROR = 1e-5  # of the finite differences


def job_of(engine: Engine, case: str) -> Path:
    return engine.reference(f"optimum/{case}/job.yaml")


def default_jobs(engine: Engine) -> dict[str, tuple[Path, tuple[str, ...]]]:
    jobs: dict[str, tuple[Path, tuple[str, ...]]] = {c: (job_of(engine, c), ()) for c in CASES}
    for case in ("dividend-20y", "dividend-bonds-20y", "industries-20y"):
        jobs[case] = engine.reference(f"optimum/certified/{case}.yaml"), ()
    for case in ("lko100", "affine100x5"):
        jobs[case] = engine.case(case), ("policy=null", "harvest=null")
    return jobs


def score(engine: Engine, case: str, *sets: str) -> tuple[bool, dict[str, float]]:
    result = engine.run(job_of(engine, case), *sets, ranks=1)
    script = engine.reference("reference/score.py")
    words = [sys.executable, str(script), str(job_of(engine, case).parent)]
    done = subprocess.run(
        [*words, result.file.filename], capture_output=True, text=True, check=False
    )
    figures = (item.rpartition(" ") for item in done.stdout.splitlines()[0].split(", "))
    return done.returncode == 0, {name: float(value) for name, _, value in figures}


def optima(engine: Engine) -> None:
    columns = ("weights", "weights stated", "consumption", "consumption stated")
    print_header("The worst of five seeds", "Case", "Passed", *columns)
    for case in CASES:
        scores = [score(engine, case, f"seed={seed}") for seed in range(5)]
        worst = (max(found.get(name, np.nan) for _, found in scores) for name in columns)
        print_row(case, sum(passed for passed, _ in scores), *worst)
    print_header("dividend-35y by tolerance", "Tolerance", "Flagged", *columns[:2], "CPU-s")
    for tolerance in (1e-2, 2e-3, 5e-4, 1e-4):
        start = children_seconds()
        found = score(engine, CASES[0], f"tolerance={tolerance}")[1]
        figures = (found[name] for name in columns[:2])
        print_row(tolerance, int(found["flagged"]), *figures, children_seconds() - start)


def random_errors(engine: Engine, seed: int) -> Any:
    """Rows of (true error, stated error, status), for weights and any consumption."""
    optimum = import_module("optimum")
    problem, job = optimum.draw_problem(seed), engine.folder / "random.yaml"
    job.write_text(yaml.safe_dump(optimum.write_job(problem, engine.folder)))
    known = engine.folder / f"optimum_{seed}.npz"
    if not known.exists():
        np.savez(known, *optimum.optimum(problem))
    weights, rates = np.load(known).values()
    result = engine.run(job, ranks=1)
    status = result["states/status"]
    miss = np.abs(result["decoded/weights"] - weights).max(1)
    rows = [np.c_[miss, result["decoded/weights_error"], status]]
    if problem["max_rate"]:
        miss = np.abs(result["decoded/consumption_rate"] / rates - 1)
        rows.append(np.c_[miss, result["decoded/consumption_error"], status])
    return np.vstack(rows)


def random_problems(engine: Engine) -> None:
    sys.path.append(str(ROOT / "tests/support"))
    found = [random_errors(engine, seed) for seed in SEEDS]
    true, stated, status = np.vstack(found).T
    resolved = true > TRUTH_ERROR
    print_header(
        "Random problems",
        "Problems",
        "Wholly good",
        "Errors",
        "Covered",
        "Median ratio",
        "Worst good",
    )
    print_row(
        len(found),
        sum(not rows[:, 2].any() for rows in found),
        len(true),
        f"{np.mean(true <= stated + TRUTH_ERROR):.1%}",
        float(np.median(stated[resolved] / true[resolved])),
        float(true[status == 0].max()),
    )


def known_returns(engine: Engine) -> None:
    sys.path.append(str(ROOT / "tests/support"))
    print_header("Returns, bp a year", "Job", "Optimum", "Lower less it", "Upper less it", "Error")
    jobs = [job_of(engine, case) for case in CASES[:3]]
    for job in (*jobs, engine.reference("optimum/certified/dividend-20y.yaml")):
        given = yaml.safe_load(job.read_text())
        pinned = given["constraints"].get("min_weight")
        best = import_module("values").rate_by_grid(given, weight=pinned)
        found = engine.run(job, ranks=1).file["certificate"]
        lower, upper, error = found["return"][0], found["upper_return"][()], found["return_se"][0]
        figures = (1e4 * float(x) for x in (best, lower - best, upper - best, error))
        print_row(job.parent.name if job in jobs else job.stem, *figures)


def cpu_seconds(engine: Engine, job: Path, *sets: str) -> float:
    start = children_seconds()
    engine.run(job, *sets, ranks=1).file.close()
    return children_seconds() - start


def certificates(engine: Engine) -> None:
    print_header("Gaps, bp a year", "Job", "Best", "Myopic", "CPU-s", "The certificate's share")
    for name, (job, sets) in default_jobs(engine).items():
        bare = cpu_seconds(engine, job, *sets, "certificate=false")
        whole = cpu_seconds(engine, job, *sets)
        with h5py.File(engine.folder / "scratch.h5") as result:
            print_row(
                name, *(1e4 * result["certificate/gap"][:2]), whole, f"{1 - bare / whole:.0%}"
            )


def beside_jax(engine: Engine) -> None:
    print_header("A whole default run", "Case", "JAX, CPU-s", "Costate, CPU-s", "Ratio")
    script = [engine.reference("reference/python"), engine.reference("reference/critic_jax.py")]
    for case in CASES:
        job = job_of(engine, case)
        start = children_seconds()
        measure([*script, job.parent])
        theirs = children_seconds() - start
        engine.run(job, ranks=1)
        ours = children_seconds() - start - theirs
        print_row(case, theirs, ours, theirs / ours)


def path_step(engine: Engine) -> None:
    """What more paths add to an evaluation of the critic's and the myopic policy."""
    print_header("A path step under the QP", "Case", "Microseconds")
    job, sets = default_jobs(engine)["affine100x5"]
    sets += ("states={count: 1}", "certificate=false", "outcomes=false")
    costs = []
    for paths in (2048, 32768):
        seconds = cpu_seconds(engine, job, *sets, f"evaluate={{paths: {paths}, tolerance: 0}}")
        with h5py.File(engine.folder / "scratch.h5") as result:
            evaluation = result["evaluation"]
            costs.append((seconds, evaluation.attrs["path_steps"] * len(evaluation["policy"])))
    seconds, steps = np.diff(costs, axis=0)[0]
    print_row("affine100x5", float(1e6 * seconds / steps))


def predicted_seconds(engine: Engine, job: Path, sets: tuple[str, ...]) -> float:
    words = [str(engine.program), "check", str(job), *(f"--set={word}" for word in sets)]
    text = subprocess.run(words, capture_output=True, text=True, check=True).stdout
    return float(re.findall(r"time: ([\d.]+)", text)[0])


def ranks_and_estimates(engine: Engine) -> None:
    print_header("Default runs", "Job", "One rank, s", "Ranks' gain", "`check`, s", "MB a rank")
    for name, (job, sets) in default_jobs(engine).items():
        one = engine.run(job, *sets, ranks=1)
        gain = one.wall / engine.run(job, *sets).wall
        print_row(name, one.wall, gain, predicted_seconds(engine, job, sets), one.megabytes)


if __name__ == "__main__":
    sections = (
        optima,
        random_problems,
        known_returns,
        certificates,
        beside_jax,
        path_step,
        ranks_and_estimates,
    )
    main(__doc__, {section.__name__: section for section in sections})
