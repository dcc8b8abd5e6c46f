"""What Python adds to the engine, the C API's batches, and one period beside other libraries.

The section `peers` needs skfolio and PyPortfolioOpt, and --shared for its prices.
Times are the wall's, or with BENCH_CLOCK=cpu the processor's.
"""

import os
import resource
import statistics
import subprocess
import sys
import time
import warnings
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from engine import ROOT, Engine, main, print_header, print_row
from python_peers import INVESTOR, LONG_ONLY, PEERS, WEIGHTS_ALONE, by_costate, price_job

sys.path.insert(0, str(ROOT / "analysis/src"))
from costate_analysis import Policy, capi, solve
from costate_analysis.engine import environment
from costate_analysis.jobs import WrittenJob

MODELS: dict[str, dict[str, Any]] = {
    "closed form": {},
    "critic": {"constraints": LONG_ONLY, "policy.train.epochs": 20},
    "formulas": {"constraints": LONG_ONLY, "policy.train.epochs": 20, "investor.income": 0.2},
}


def cpu_seconds() -> float:
    children = resource.getrusage(resource.RUSAGE_CHILDREN)
    return time.process_time() + children.ru_utime + children.ru_stime


CLOCK = cpu_seconds if os.environ.get("BENCH_CLOCK") == "cpu" else time.perf_counter


def medians(*calls: Callable[[], object], repeats: int = 9) -> list[float]:
    """Milliseconds of each call. They take turns, after a round that is not counted."""
    times: list[list[float]] = [[] for _ in calls]
    for _ in range(1 + repeats):
        for call, own in zip(calls, times, strict=True):
            start = CLOCK()
            call()
            own.append(1e3 * (CLOCK() - start))
    return [statistics.median(own[1:]) for own in times]


def use(engine: Engine) -> None:
    os.environ["COSTATE_PROGRAM"] = str(engine.program)
    warnings.simplefilter("ignore")


def simulated_prices(days: int, names: int) -> pd.DataFrame:
    random = np.random.default_rng(0)
    moves = random.normal(4e-4, 0.01, (days, 1)) + random.normal(0, 0.015, (days, names))
    columns = [f"S{i}" for i in range(names)]
    return pd.DataFrame(50 * np.cumprod(1 + moves, 0), pd.bdate_range("2015", None, days), columns)


def by_command(program: Path, folder: Path) -> None:
    words: list[Any] = [program, "run", folder / "job.yaml", "-o", folder / "out.h5", "-q"]
    subprocess.run(words, check=True, capture_output=True, env=environment(scratch=True))
    (folder / "out.h5").unlink()


def by_solve(job: dict[str, Any]) -> Any:
    return solve(job).today


def solves(engine: Engine) -> None:
    """The program reads the tables that Python wrote beforehand, so writing them is Python's."""
    use(engine)
    print_header("A solve", "Prices", "Command line, ms", "solve().today, ms", "Python adds, ms")
    for days, names in [(260, 5), (1260, 50), (1260, 500)]:
        job = price_job(simulated_prices(days, names)) | WEIGHTS_ALONE
        folder = engine.folder / f"{days}x{names}"
        folder.mkdir()
        (folder / "job.yaml").write_text(WrittenJob(job, None, folder).text or "")
        calls = partial(by_command, engine.program, folder), partial(by_solve, job)
        command, ours = medians(*calls, repeats=21)
        print_row(f"{days} x {names}", command, ours, ours - command)


def open_policy(model: str, assets: int) -> Policy:
    """Training is cut short and paths are fixed, which changes the answers and not their cost."""
    job = {
        "market": {"generate": {"kind": "lko", "assets": assets}},
        "investor": INVESTOR,
        "harvest": {"paths": 256, "max_paths": 256},
        "improve": False,
        "tolerance": 1,
        **WEIGHTS_ALONE,
    }
    return Policy.from_job(job, MODELS[model])


def draw_states(count: int) -> pd.DataFrame:
    """No two share a horizon, which is the slowest case."""
    low, high = [0.5, 0.01, -0.1], [2, 1, 0.1]
    values = np.random.default_rng(1).uniform(low, high, (count, 3))
    return pd.DataFrame(values, columns=["wealth", "horizon", "factor_1"])


def act_in_c(policy: Policy, columns: list[Any]) -> None:
    """As a program in C would, which must find room for the weights too."""
    count = len(columns[0])
    weights = np.empty((count, len(policy.assets)))
    states = capi.states(columns, 0, count)
    if capi.library().costate_act_batch(policy.handle, states, weights.ctypes.data, None):
        raise SystemExit(capi.message())


def batches(engine: Engine) -> None:
    use(engine)
    columns = ["States", "act in C, us a state", "Python adds, %", "decide, ms a state"]
    print_header("Batches, with one factor", "Policy", "Assets", "Open, s", *columns)
    for model in MODELS:
        for assets in (1, 10, 100, 500, 2000):
            start = CLOCK()
            policy = open_policy(model, assets)
            opening = CLOCK() - start
            states = draw_states(10**5 if assets <= 100 else 2 * 10**6 // assets)
            arrays = [np.ascontiguousarray(states[name]) for name in states]
            calls = partial(act_in_c, policy, arrays), partial(policy.act, states)
            in_c, ours = medians(*calls, repeats=15 if assets <= 10 else 3)
            (decide,) = medians(partial(policy.decide, states[:2]), repeats=1)
            each = 1e3 * in_c / len(states)
            print_row(
                model, assets, opening, len(states), each, 100 * (ours / in_c - 1), decide / 2
            )


def in_new_process(name: str, prices: Path) -> None:
    call = f"from python_peers import *; PEERS[{name!r}](pd.read_pickle({str(prices)!r}))"
    paths = {"PYTHONPATH": f"{ROOT / 'bench'}:{ROOT / 'analysis/src'}"}
    subprocess.run([sys.executable, "-Wignore", "-c", call], check=True, env=os.environ | paths)


def peers(engine: Engine) -> None:
    use(engine)
    path = engine.reference("data/us_large/sp500_2015_2020_adjclose.csv.gz")
    real = pd.read_csv(path, index_col=0, parse_dates=True).dropna(axis=1)
    for kind, prices in [("Real", real), ("Simulated", simulated_prices(1260, 500))]:
        title = f"{kind} prices, {len(prices)} days of {prices.shape[1]} names"
        print_header(title, "Library", "Call, ms", "With imports, ms", "Largest gap in a weight")
        prices.to_pickle(saved := engine.folder / "prices.pickle")
        warm = medians(*(partial(call, prices) for call in PEERS.values()), repeats=5)
        cold = medians(*(partial(in_new_process, name, saved) for name in PEERS), repeats=3)
        ours = by_costate(prices).to_numpy()
        for (name, call), *times in zip(PEERS.items(), warm, cold, strict=True):
            print_row(name, *map(round, times), float(np.abs(call(prices) - ours).max()))


if __name__ == "__main__":
    main(__doc__, {"solves": solves, "batches": batches, "peers": peers})
