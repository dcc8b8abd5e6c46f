"""Accuracy on the reference cases: against quadrature, the JAX baseline and other seeds."""

from typing import Any

import numpy as np
import yaml
from engine import Engine, Outcome, main, print_header, print_row, rms

ADJOINTS = ("lambda", "P", "zeta")
SMALL = ("harvest.paths=128", "harvest.outer_paths=32", "harvest.inner_paths=4")
STUDENT_95 = 2.1314  # for 15 degrees of freedom
SEEDS = (1, 2, 3)


def joint_error(a: Outcome, b: Outcome, name: str) -> Any:
    return np.hypot(a[f"adjoints/{name}_se"], b[f"adjoints/{name}_se"])


def error_bars(engine: Engine) -> None:
    """Entries whose error is below 1e-10 of the state's lambda are rounding, and are left out."""
    print_header("RMS z-score between two seeds", "Case", "Budget", *ADJOINTS)
    for case in ("merton100", "cap100", "lko100", "sp98", "rough12", "liu-hedging", "affine100x5"):
        job = engine.case(case)
        for budget, sets in [("own, 48 states", (engine.first_states(job, 48),)), ("small", SMALL)]:
            a, b = (engine.run(job, f"seed={seed}", *sets) for seed in (1, 2))
            scores = []
            for name in ADJOINTS:
                error, gap = joint_error(a, b, name), a[f"adjoints/{name}"] - b[f"adjoints/{name}"]
                real = (1e-10 * a["adjoints/lambda"][:, 0] < error.T).T
                scores.append(rms(gap[real] / error[real]))
            print_row(case, budget, *scores)


def coverage(engine: Engine) -> None:
    print_header(
        "95% intervals under early stopping",
        "Case",
        "Tolerance",
        "Trials",
        "Covered",
        "Median paths",
    )
    for case, tolerance in [("sp98", 2e-5), ("lko100", 3e-6), ("rough12", 1e-3)]:
        truth, hits, paths = engine.expected(case, "decoded_weights"), [], []
        for seed in range(8):
            result = engine.run(
                engine.case(case), f"seed={seed}", f"harvest.tolerance={tolerance}", *SMALL
            )
            miss = np.abs(result["decoded/weights"] - truth)
            free = (result["decoded/weights"] > 0) & (result["decoded/weights"] < 1)
            hits.extend((miss <= STUDENT_95 * result["decoded/weights_se"])[free])
            paths.extend(result["states/paths"])
        print_row(case, tolerance, len(paths), f"{np.mean(hits):.1%}", int(np.median(paths)))


def baseline_agreement(engine: Engine) -> None:
    """The coupled zeta differs from the published one by O(dt), which the allowance includes."""
    print_header("Worst gap to the baseline, over six joint errors", "Case", "Graph", *ADJOINTS)
    for case, graph, states in [
        ("affine100x3", "fixed_latent", 16),
        ("affine100x5", "fixed_latent", 16),
        ("rough12", "feedback", 16),
        ("lko100", "feedback", 3),
    ]:
        source, copy = engine.case(case), engine.folder / f"{case}-{graph}"
        job = yaml.safe_load(source.read_text())
        job["harvest"]["graph"] = graph
        copy.mkdir(exist_ok=True)
        for path in source.parent.iterdir():
            (copy / path.name).write_bytes(path.read_bytes())
        (copy / "job.yaml").write_text(yaml.safe_dump(job))
        ours = engine.run(copy / "job.yaml", engine.first_states(source, states))
        theirs = engine.baseline(copy / "job.yaml", states)
        anchor = np.abs(ours["adjoints/Z"] - ours["adjoints/zeta"]).max(2, keepdims=True)
        slack = {"zeta": (graph != "feedback") * 2 / job["harvest"]["steps"] * anchor}
        gaps = [
            np.abs(ours[f"adjoints/{name}"] - theirs[f"adjoints/{name}"])
            / (6 * joint_error(ours, theirs, name) + slack.get(name, 0))
            for name in ADJOINTS
        ]
        print_row(case, graph, *(float(gap.max()) for gap in gaps))


def distance(engine: Engine, case: str, result: Outcome, group: str) -> float:
    return rms(result[f"{group}/weights"] - engine.expected(case, "optimal_weights"))


def training(engine: Engine) -> None:
    print_header(
        "RMSE from the optimum after training",
        "Case",
        "Training",
        "Seed",
        "Actor",
        "Decoded",
        "Actor's consumption: RMS, largest",
    )
    for case, keys, budget in [
        ("liu-hedging", "start: random", ()),
        ("merton100", "start: random", ()),
        ("cap100", "start: random", ()),
        ("lko100", "start: myopic", ("harvest.paths=1024", "harvest.outer_paths=128")),
        ("merton100", "recipe: paper", SMALL),
        ("cap100", "recipe: paper, steps: 12", SMALL),
    ]:
        for seed in SEEDS:
            result = engine.run(
                engine.case(case), f"policy={{train: {{{keys}, seed: {seed}}}}}", *budget
            )
            consumption = ""
            if case == "cap100":
                miss = result["reference/consumption_rate"] - result["closed_form/consumption_rate"]
                consumption = f"{rms(miss):.3f}, {np.abs(miss).max():.3f}"
            errors = (distance(engine, case, result, group) for group in ("reference", "decoded"))
            print_row(case, keys, seed, *errors, consumption)


def improvement(engine: Engine) -> None:
    groups = ("reference", "decoded", "improved/reference", "improved/decoded")
    print_header(
        "RMSE from the optimum around improvement",
        "Case",
        "Actor",
        "Decoded",
        "Critic",
        "Its decode",
        "Seconds",
    )
    for case in ("rough12", "lko100"):
        sets = (
            "improve={}",
            "harvest.extrapolate=true",
            "harvest.paths=512",
            "harvest.outer_paths=64",
        )
        result = engine.run(engine.case(case), *sets)
        print_row(case, *(distance(engine, case, result, group) for group in groups), result.wall)


def sampling(engine: Engine) -> None:
    print_header("RMSE from the noise-free weights", "Case", "Paths", "random", "sobol")
    for case in ("merton100", "cap100", "lko100", "sp98", "rough12", "liu-hedging"):
        job, truth = engine.case(case), engine.expected(case, "decoded_weights")[:32]
        for paths in (128, 2048):
            budget = (
                engine.first_states(job, 32),
                f"harvest.paths={paths}",
                f"harvest.outer_paths={paths // 4}",
                "harvest.inner_paths=4",
            )
            results = (
                engine.run(job, f"harvest.sampling={way}", *budget) for way in ("random", "sobol")
            )
            print_row(case, paths, *(rms(result["decoded/weights"] - truth) for result in results))


if __name__ == "__main__":
    checks = (error_bars, coverage, baseline_agreement, sampling, improvement, training)
    main(__doc__, {check.__name__: check for check in checks})
