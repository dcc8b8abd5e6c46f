"""Times loading and calibrating a daily price file, beside pandas with scikit-learn.

    python bench/history.py [--names 500] [--years 20]

The prices are simulated. Costate's time is that of the whole command `costate check`, start-up
included; Python's leaves out its imports. Both have one thread.
"""

import argparse
import json
import subprocess
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.covariance import ledoit_wolf
from threadpoolctl import threadpool_limits


def write_prices(path: Path, names: int, years: int, digits: int) -> None:
    rng, rows = np.random.default_rng(0), 252 * years
    moves = 0.0003 + 0.01 * rng.normal(size=(rows, 1)) + 0.015 * rng.normal(size=(rows, names))
    dates = pd.bdate_range("2000-01-03", periods=rows, name="Date")
    prices = pd.DataFrame(100 * np.exp(moves.cumsum(axis=0)), dates).add_prefix("S")
    prices.to_csv(path, float_format=f"%.{digits}g")


def with_pandas(path: Path) -> None:
    prices = pd.read_csv(path, index_col=0, parse_dates=True)
    returns = (prices / prices.shift() - 1).to_numpy()[1:]
    returns.mean(axis=0)
    ledoit_wolf(returns)


def best_seconds(work: Callable[[], object], repeats: int) -> float:
    times = []
    for _ in range(repeats):
        began = time.perf_counter()
        work()
        times.append(time.perf_counter() - began)
    return min(times)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--names", type=int, default=500)
    parser.add_argument("--years", type=int, default=20)
    parser.add_argument("--repeats", type=int, default=5)
    parser.add_argument("--costate", default=str(Path(__file__).parents[1] / "build/costate"))
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder, threadpool_limits(1):
        path, job = Path(folder, "prices.csv"), Path(folder, "job.yaml")
        market, investor = {"history": {"prices": path.name}}, {"risk_aversion": 5, "horizon": 1}
        job.write_text(json.dumps({"market": market, "investor": investor}))
        words = [options.costate, "check", str(job)]
        for digits in (7, 17):
            write_prices(path, options.names, options.years, digits)
            ours = best_seconds(
                lambda: subprocess.run(words, check=True, capture_output=True), options.repeats
            )
            theirs = best_seconds(lambda: with_pandas(path), options.repeats)
            print(
                f"{digits} digits, {path.stat().st_size / 1e6:.0f} MB: Costate {ours:.3f} s,"
                f" pandas and scikit-learn {theirs:.3f} s, {theirs / ours:.1f} times as long"
            )


if __name__ == "__main__":
    main()
