"""Small results of every kind, made once for all tests of the analysis package."""

from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
import yaml
from support import costate

FOLDER = TemporaryDirectory()
NAMES = ["<script>alert(1)</script>", "=1+1", '$\\x$ & "b", c', "_wealth", "wealth", "@東京"]
BASE = {
    "seed": 1,
    "market": {"generate": {"kind": "lko", "assets": 4}},
    "investor": {"risk_aversion": 3, "horizon": 1},
    "states": {"count": 12},
    "harvest": {"steps": 4, "paths": 64},
    "policy": {"exact": True},
}
CRITIC = {"epochs": 6, "batch": 16, "steps": 4, "hidden": [8], "checkpoints": [3]}
TRAIN = {"train": {**CRITIC, "start": "myopic"}}
LIMITS = {"long_only": True, "max_total": 1}
MIXTURE = {
    "prior": {"weights": [0.3, 0.7], "means": [[1, 1], [-1, -1]], "std": 0.5},
    "observation": {"matrix": [[1, 0.8]], "value": [-0.5], "std": 1},
}


def sized(assets, **more):
    return {**BASE, "market": {"generate": {"kind": "lko", "assets": assets}}, **more}


JOBS = {
    "exact": ("run", BASE),
    "harvest": ("harvest", BASE),
    "train": ("train", {**BASE, "policy": TRAIN}),
    "one": ("run", sized(1, harvest={"steps": 8, "paths": 64, "extrapolate": True})),
    "hundred": ("run", sized(100, constraints=LIMITS, policy=TRAIN)),
    "five_hundred": ("run", sized(500, constraints={**LIMITS, "max_weight": 0.02}, policy=TRAIN)),
    "barrier": (
        "run",
        {**BASE, "constraints": LIMITS, "policy": TRAIN, "decode": {"method": "barrier"}},
    ),
    "costs": ("run", {**BASE, "costs": {"proportional": 0.001}, "states": {"count": 1}}),
    "full": (
        "run",
        {
            **BASE,
            "market": {"generate": {"kind": "affine", "assets": 5}},
            "investor": {"risk_aversion": 3, "horizon": 0.25, "consumption": {"max_rate": 2}},
            "constraints": {**LIMITS, "max_total": 0.6, "max_weight": 0.25},
            "policy": TRAIN,
            "harvest": {"paths": 64, "extrapolate": True, "holdout": True},
            "decode": {"compare": True},
            "improve": {"rounds": 1, "states": 8, "epochs": 4},
            "evaluate": {"paths": 64},
        },
    ),
    "critic": (
        "run",
        {
            **BASE,
            "investor": {"risk_aversion": 3, "horizon": 1, "consumption": {"max_rate": 2}},
            "constraints": LIMITS,
            "policy": {"train": {**CRITIC, "epochs": 100}},
        },
    ),
    "names": (
        "run",
        {
            **BASE,
            "market": {
                "assets": NAMES,
                "excess_return": [0.06, 0.05, 0.04, 0.03, 0.02, -0.01],
                "covariance": (0.04 * np.eye(6)).tolist(),
            },
            "constraints": {
                "long_only": True,
                "linear": {"<b>cap": {"weights": [1] * 6, "max": 1}},
            },
        },
    ),
    "diffusion": (
        "run",
        {
            "diffusion": MIXTURE,
            "states": {"count": 3},
            "harvest": {"steps": 50, "paths": 200},
            "evaluate": {"paths": 1000},
        },
    ),
    "unsteered": (
        "run",
        {
            "diffusion": MIXTURE,
            "policy": {"guidance": {"scale": 30}},
            "harvest": {"steps": 50},
            "evaluate": {"paths": 1000},
        },
    ),
    "backtest": (
        "backtest",
        {
            "market": {"history": {"prices": "prices.csv"}},
            "backtest": {"window": 300, "max_weight": 0.4, "resamples": 20, "cost": [5e-4, 2e-3]},
        },
    ),
}


def write_prices(path):
    moves = np.random.default_rng(0).normal(4e-4, 0.012, (600, 4))
    dates = pd.bdate_range("2015-01-01", periods=600, name="date")
    pd.DataFrame(50 * np.exp(moves.cumsum(axis=0)), dates, ["A", "B", "C", "<i>D"]).to_csv(path)


def run_job(command, job, path, *words, **options):
    path.with_suffix(".yaml").write_text(yaml.safe_dump(job, allow_unicode=True), encoding="utf-8")
    options.setdefault("status", (0, 3))
    costate(command, path.with_suffix(".yaml"), "-o", path, *words, **options)
    return path


@cache
def made(kind):
    """The result of JOBS[kind]. Copy it before changing it."""
    path = Path(FOLDER.name) / f"{kind}.h5"
    if kind == "backtest":
        write_prices(path.with_name("prices.csv"))
    return run_job(*JOBS[kind], path)
