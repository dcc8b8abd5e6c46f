"""Simulated histories, and backtests of them."""

import json
import signal
import subprocess
import time

import numpy as np
import pandas as pd
import xarray as xr
from scipy.stats import norm
from support import COSTATE, costate


def dated(values, names):
    dates = pd.bdate_range("2010-01-04", periods=len(values)).strftime("%Y-%m-%d")
    return pd.DataFrame(values, index=pd.Index(dates, name="date"), columns=names)


def simulate_prices(rows=400, assets=8, seed=1):
    """Correlated names whose returns reverse a little two days later."""
    random = np.random.default_rng(seed)
    shocks = 0.008 * random.standard_normal((rows, 1)) + 0.012 * random.normal(size=(rows, assets))
    returns = 0.0006 + shocks - 0.05 * np.roll(shocks, 2, axis=0)
    start = random.uniform(10, 200, assets)
    return dated(start * np.cumprod(1 + returns, axis=0), [f"N{i}" for i in range(assets)])


def holding_rule(gamma, covariance, m, bounds, cost, impact, spread, rho, dt, left):
    """The formulas of docs/costs.md for independent signals: years by name, shares by signal."""
    risk, gaps, stay = gamma * covariance, np.eye(len(m)) - m, np.ones(len(m))
    wander = dt * (np.diag(risk) * m) ** 2 * np.einsum("ij,jk,ik->i", gaps, covariance, gaps)
    hedged = 1 / np.diag(np.linalg.inv(risk))
    for _ in range(100):
        worth = (spread / (stay - (stay - 1) * rho)) ** 2
        news = wander + (worth * (1 - rho**2)).sum(0) + 1e-300
        low, high = (2 * hedged * (b - m) / np.sqrt(worth.sum(0) + 1e-300) for b in bounds)
        friction = impact * (norm.cdf(high) - norm.cdf(low)) / hedged
        friction = friction + cost * np.sqrt(2 / np.pi * (2 * stay - 1) / news)
        stay = np.minimum(0.5 + np.sqrt(0.25 + friction / dt), 1e6)
    lags = np.arange(left)[:, None, None]
    alive = (1 - 1 / stay) ** lags
    return dt * alive.sum(0)[0], (alive * rho**lags).sum(0) / alive.sum(0)


def write_job(folder, prices, history=None, **backtest):
    prices.to_csv(folder / "prices.csv")
    market = {"rate": 0.02, "history": {"prices": "prices.csv", **(history or {})}}
    (folder / "job.yaml").write_text(json.dumps({"market": market, "backtest": backtest}))
    return folder / "job.yaml"


def run_backtest(job, *words, group="backtest", **options):
    result = job.with_name("out.h5")
    costate("backtest", job, "-o", result, "--force", *words, **options)
    return read(result, group)


def read(result, group="backtest"):
    return xr.load_dataset(result, group=group)


def refusal(job, *words):
    return costate("check", job, *words, status=2).stderr


def assert_reconciles(result):
    """Rebuilds every variant's cash and wealth from the ledger alone."""
    trades, price = result.trades.values, np.nan_to_num(result.price.values)
    years = np.arange(result.sizes["date"]) / result.attrs["periods_per_year"]
    growth, capital = np.exp(result.attrs["rate"] * years), result.wealth.values[:, :, :1]
    spent = (trades * price).sum(-1) + result.cost.values
    cash = growth * (capital - (spent / growth).cumsum(-1))
    held = (trades.cumsum(axis=2) * price).sum(-1)
    assert np.abs(cash - result.cash.values).max() < 1e-11 * capital.max()
    assert np.abs(cash + held - (result.wealth - result.cost).values).max() < 1e-11 * capital.max()


def interrupt_and_resume(job, *words):
    """Signals a run as soon as it has an output, and finishes it on two ranks."""
    result = job.with_name("resumed.h5")
    words = ["backtest", job, "-o", result, *words]
    with subprocess.Popen([COSTATE, *words], stderr=subprocess.DEVNULL) as process:
        while process.poll() is None and not result.exists():
            time.sleep(0.001)
        process.send_signal(signal.SIGUSR1)
    assert process.returncode == 75
    assert "unfinished" in costate("show", result).stdout
    costate(*words, ranks=2)
    return result
