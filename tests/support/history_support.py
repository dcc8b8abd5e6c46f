"""Simulated histories, and the markets that jobs make of them."""

import json

import h5py
import numpy as np
import pandas as pd
from support import BUILD, costate, launch


def walk(rows=120, names=3, seed=0, dates=None):
    rng = np.random.default_rng(seed)
    dates = pd.bdate_range("2021-01-04", periods=rows) if dates is None else dates
    moves = 0.01 * (rng.normal(size=(len(dates), names)) + rng.normal(size=(len(dates), 1)))
    values = (100 * np.exp(moves.cumsum(axis=0))).round(4)
    return pd.DataFrame(values, dates.rename("Date"), [f"S{i}" for i in range(names)])


def run(status, *words, **keys):
    words = [*words, *(f"{key}={value}" for key, value in keys.items())]
    return launch(BUILD / "tests/history_market", *words, status=status, errors="replace")


def calibrate(*words, **keys):
    rows = [line.split("\t") for line in run(0, *words, **keys).stdout.splitlines()]
    market = {k: v if k in ("names", "dates") else np.array(v, float) for k, *v in rows}
    market["covariance"] = market["covariance"].reshape(len(market["names"]), -1)
    return market


def write_job(folder, history, market=None, **sections):
    job = {"market": {"history": history, **(market or {})}, **sections}
    if "backtest" not in job:
        job.setdefault("investor", {"risk_aversion": 4, "horizon": 1})
        job.setdefault("states", {"count": 1})
    (folder / "job.yaml").write_text(json.dumps(job))
    return folder / "job.yaml"


def solve(job, **options):
    """The summary, and every dataset of the market and its calibration by its last name."""
    output = job.with_suffix(".h5")
    done = costate("run", job, "-o", output, "--force", status=(0, 3), **options)
    with h5py.File(output) as result:
        found = {k: v[()] for group in ("market", "calibration") for k, v in result[group].items()}
        return {**found, **result["calibration"].attrs, "summary": done.stdout}


def refusal(job):
    return costate("check", job, status=2).stderr
