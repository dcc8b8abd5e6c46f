"""Times every command and stage, alone and beside the JAX baseline. Run it on a quiet machine."""

import ctypes
import os
import subprocess
import sys
import timeit
from functools import partial
from pathlib import Path

import numpy as np
from engine import ROOT, Engine, main, measure, print_header, print_row, rms
from markets import Shape, write_job

SHAPES = [
    Shape(1, 0, (17,), 5, 256),
    Shape(7, 2, (33, 21), 40, 24),
    Shape(7, 1, (50, 50), 378, 3),
    Shape(37, 8, (129, 65, 31), 12, 8),
    Shape(37, 1, (100, 100), 12, 16, {"estimator": "anchored"}),
    Shape(37, 1, (100, 100), 12, 16, {"estimator": "raw_moment"}),
    Shape(37, 0, (100, 100), 12, 8, {"graph": "feedback"}),
    Shape(37, 3, (100, 100), 12, 2, {"graph": "feedback"}),
    Shape(500, 1, (250, 250), 10, 4),
    Shape(2000, 0, (100,), 5, 2, {"outer_paths": 4096}),
]
BLAS_RATE = """
import numpy as np, timeit
a = np.ones((1000, 1000), np.float32)
print(2 / min(timeit.repeat(lambda: a @ a, number=1, repeat=9)))
"""
READER = """
import sys, time, costate_analysis
start = time.perf_counter()
costate_analysis.open_result(sys.argv[1])["decoded/weights"].load()
print(time.perf_counter() - start)
"""


def output_of(*words: object, **environment: str) -> str:
    return subprocess.check_output(
        list(map(str, words)), text=True, env={**os.environ, **environment}
    )


def cases(engine: Engine) -> None:
    print_header(
        "Path for path",
        "Case",
        "States",
        "JAX, s",
        "Costate, s",
        "Ratio",
        "Ranks' gain",
        "MB a rank",
    )
    for case, states in [
        ("merton100", 16),
        ("lko100", 24),
        ("affine100x3", 48),
        ("liu-hedging", 128),
    ]:
        job = engine.case(case)
        theirs = engine.baseline(job, states, "--float32").seconds
        alone, ours = (
            engine.run(job, engine.first_states(job, states), ranks=r) for r in (1, engine.ranks)
        )
        print_row(
            case,
            states,
            theirs,
            ours.seconds,
            theirs / ours.seconds,
            alone.seconds / ours.seconds,
            ours.megabytes,
        )


def time_to_accuracy(engine: Engine) -> None:
    """The baseline's time and error on 16 states, against ours on the same."""
    print_header(
        "To a given accuracy",
        "Case",
        "JAX error",
        "JAX, s (whole)",
        "Our error",
        "Ours, s (whole)",
        "Time ratio",
        "Error ratio at JAX's budget",
    )
    for case in ("merton100", "lko100", "cap100", "sp98"):
        job, truth = engine.case(case), engine.expected(case, "decoded_weights")[:16]
        states, theirs = engine.first_states(job, 16), engine.baseline(job, 16, "--float32")
        small = engine.run(
            job, states, "harvest.paths=128", "harvest.outer_paths=32", "harvest.inner_paths=4"
        )
        errors = [
            rms(r["decoded/weights"] - truth) for r in (theirs, small, engine.run(job, states))
        ]
        times = [f"{r.seconds:.3g} ({r.wall:.3g})" for r in (theirs, small)]
        print_row(
            case,
            errors[0],
            times[0],
            errors[1],
            times[1],
            theirs.seconds / small.seconds,
            errors[0] / errors[2],
        )
    result = engine.run(
        engine.case("liu-hedging"), "harvest={steps: 32, paths: 8192, extrapolate: true}"
    )
    error = result.file["decoded"].attrs["closed_form_rmse"]
    print(
        f"\nliu-hedging, extrapolated: {error:.2g} from the closed form in {result.seconds:.2g} s"
    )


def epoch(engine: Engine) -> None:
    print_header("A training epoch of 1,024 paths and 20 steps", "JAX, s", "Costate, s", "Ratio")
    job, scripts = engine.case("merton100"), engine.reference("reference")
    theirs = float(
        output_of(scripts / "python", ROOT / "bench/epoch_jax.py", job, PYTHONPATH=str(scripts))
    )
    result = engine.run(job, "policy={train: {recipe: paper, epochs: 60}}", command="train")
    ours = result.file["training"].attrs["seconds"] / 60
    print_row(theirs, ours, theirs / ours)


def shapes(engine: Engine) -> None:
    """A share above 100% is arithmetic that folding saved."""
    rate = float(output_of(sys.executable, "-c", BLAS_RATE, OPENBLAS_NUM_THREADS="1"))
    print_header(
        f"Other shapes (sgemm: {rate:.0f} GFLOP/s a core)",
        "Job",
        "Vectors",
        "Seconds",
        "Share of sgemm",
        "Ratio to JAX",
        "MB a rank",
    )
    for shape in SHAPES:
        job = write_job(engine.folder, shape)
        theirs = engine.baseline(job, shape.states, "--float32").seconds if engine.shared else 0
        for width in ("avx512", "avx2"):
            ours = engine.run(job, COSTATE_SIMD=width)
            used = ours.file.attrs["vector_width"]
            share = (
                ours.file.attrs["path_steps"]
                * shape.flops
                / ours.seconds
                / (1e9 * rate * engine.ranks)
            )
            print_row(
                shape,
                used,
                ours.seconds,
                f"{share:.0%}",
                theirs / ours.seconds or "",
                ours.megabytes,
            )
            if used != "avx512":
                break


def charts(engine: Engine) -> None:
    print_header(
        "Harvest seconds by chart",
        "Assets",
        "Softmax",
        "2% a name, 11 groups",
        "And fully invested",
    )
    job, groups = ROOT / "jobs/paper/factor_100.yaml", engine.folder / "groups.csv"
    for assets in (100, 471):
        groups.write_text(
            "asset,group\n" + "".join(f"asset_{i + 1},g{i % 11}\n" for i in range(assets))
        )
        sets = (
            f"market.generate.assets={assets}",
            "policy={train: {epochs: 20, start: myopic}}",
            "states.count=16",
            "harvest={paths: 4096, steps: 16}",
            "decode={}",
        )
        capped = (
            "constraints.max_weight=0.02",
            f"constraints.groups={{file: '{groups}', max: 0.25}}",
        )
        mandates = [(), capped, (*capped, "constraints.min_total=1")]
        print_row(assets, *(engine.run(job, *sets, *limits).seconds for limits in mandates))


def time_stages(engine: Engine, job: Path, size: int) -> dict[str, tuple[float, float]]:
    """Whole processes, without a launcher. Each stage's work is proportional to `size`."""
    harvest, adjoints = f"states={{count: {40 * size}}}", engine.folder / "adjoints.h5"
    one_state = ("states={count: 1}", "harvest.paths=64")
    adjoints.unlink(missing_ok=True)
    outcomes = {
        "harvest": engine.run(job, harvest, command="harvest", name="adjoints", ranks=1),
        "run": engine.run(job, harvest, ranks=1),
        "run, one state": engine.run(
            job, "states={count: 1}", f"harvest.paths={16384 * size}", ranks=1
        ),
        "decode, qp": engine.run(adjoints, command="decode", ranks=1),
        "decode, barrier": engine.run(adjoints, "decode.method=barrier", command="decode", ranks=1),
        "train": engine.run(
            job, f"policy={{train: {{epochs: {40 * size}}}}}", command="train", ranks=1
        ),
        "improve": engine.run(
            job, *one_state, f"improve={{rounds: 1, states: {32 * size}}}", ranks=1
        ),
        "evaluate": engine.run(job, *one_state, f"evaluate.paths={512 * size}", ranks=1),
    }
    costs = {name: (outcome.wall, outcome.megabytes) for name, outcome in outcomes.items()}
    costs["check"] = measure([engine.program, "check", job, "--set", harvest])
    costs["show"] = measure([engine.program, "show", adjoints])
    return costs


def stages(engine: Engine) -> None:
    print_header(
        "Each stage at ten times the size (37 assets, 2 factors)",
        "Stage",
        "Seconds",
        "At 10x",
        "MB at 10x",
    )
    job = write_job(engine.folder, Shape(37, 2, (45, 45), 8, 1, {"paths": 256, "outer_paths": 128}))
    small, large = (time_stages(engine, job, size) for size in (1, 10))
    for name, (seconds, _) in small.items():
        print_row(name, seconds, *large[name])


def interfaces(engine: Engine) -> None:
    """The C API through ctypes, and the Python reader in a process of its own."""
    print_header("Interfaces", "Job", "API open, ms", "act, ms", "decide, ms", "Reader, s")
    library = ctypes.CDLL(str(engine.program.resolve().with_name("libcostate.so")))
    for assets in (7, 500):
        job = write_job(
            engine.folder, Shape(assets, 0, (45, 45), 8, 256, {"paths": 128, "outer_paths": 64})
        )
        path, handle = engine.run(job).file.filename, ctypes.c_void_p()
        weights = np.zeros(assets)
        state = np.array([1, 0.5, 0, 0, 0.0])  # a CostateState without factors
        decision = np.array([weights.ctypes.data, 0, 0, 0, 0])
        calls = [
            partial(library.costate_open_result, path.encode(), None, ctypes.byref(handle)),
            partial(library.costate_act, handle, state.ctypes, weights.ctypes, None),
            partial(library.costate_decide, handle, state.ctypes, None, decision.ctypes),
        ]
        times = [1e3 * min(timeit.repeat(call, number=1, repeat=5)) for call in calls]
        if not 0 < weights.sum() < 1.001:
            raise SystemExit("the C API gave no decision")
        reader = output_of(
            sys.executable, "-c", READER, path, PYTHONPATH=str(ROOT / "analysis/src")
        )
        print_row(f"{assets} assets", *times, float(reader))


def many_states(engine: Engine) -> None:
    print_header(
        "One asset under its closed form, whole processes",
        "States",
        "Ranks",
        "Seconds",
        "MB a rank",
    )
    job = ROOT / "jobs/paper/liu_hedging.yaml"
    for count, ranks in [(1, 1), (10**5, engine.ranks), (10**6, engine.ranks)]:
        result = engine.run(
            job,
            f"states={{count: {count}}}",
            "policy={exact: true}",
            "harvest={steps: 4, paths: 64}",
            ranks=ranks,
        )
        print_row(count, ranks, result.wall, result.megabytes)


if __name__ == "__main__":
    sections = (cases, time_to_accuracy, epoch, shapes, charts, stages, interfaces, many_states)
    main(__doc__, {section.__name__: section for section in sections})
