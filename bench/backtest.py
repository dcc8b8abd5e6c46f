"""Times both routes of `costate backtest` on a panel, under a large-cap mandate.

    python bench/backtest.py PRICES.csv SECTORS.csv

The harvested route's factor is made from the panel itself, so that it changes every day: the log of
an equal-weight index, less its exponential average over the past year.
"""

import json
import subprocess
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd
from arguments import panel_parser
from engine import children_seconds


def write_trend(prices: Path, into: Path) -> None:
    panel = pd.read_csv(prices, index_col=0)
    level = np.log1p((panel / panel.shift() - 1).mean(axis=1).fillna(0)).cumsum()
    (level - level.ewm(span=252).mean()).rename("trend").to_csv(into)


def timed(title: str, words: list[str]) -> None:
    began, spent = time.perf_counter(), children_seconds()
    subprocess.run(words, check=True)
    wall, spent = time.perf_counter() - began, children_seconds() - spent
    print(f"== {title}: {wall:.2f} s of wall time, {spent:.2f} processor-seconds\n", flush=True)


def main() -> None:
    parser = panel_parser(__doc__)
    parser.add_argument("--ranks", type=int, default=2, help="of the harvested route")
    parser.add_argument("--keep", type=Path, help="a folder for the job and the results")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        folder = options.keep or Path(scratch)
        job = {
            "market": {"rate": 0.02, "history": {"prices": str(options.prices.resolve())}},
            "backtest": {
                "max_weight": 0.02,
                "groups": {"file": str(options.sectors.resolve()), "max": 0.25},
            },
        }
        (folder / "job.yaml").write_text(json.dumps(job))
        write_trend(options.prices, folder / "trend.csv")
        run = [str(options.build / "costate"), "backtest", str(folder / "job.yaml"), "--force"]
        timed("closed form, one core", [*run, "-o", str(folder / "closed_form.h5")])
        launcher = ["mpirun", "--allow-run-as-root", "-n", str(options.ranks)]
        factor = "market.history.predictors={file: trend.csv, columns: [trend]}"
        harvested = [*launcher, *run, "-o", str(folder / "harvested.h5"), "--set", factor]
        timed(f"harvested, {options.ranks} rank(s)", harvested)


if __name__ == "__main__":
    main()
