"""`costate backtest` beside cvxportfolio's multi-period optimiser, on one simulated market.

    pip install cvxportfolio h5py
    python bench/trading_peer.py [--days 2520] [--horizons 3 4 5 6 10]

There are 100 names, long only, at most 3% each and 100% in all. Each has its own fast and slow
signal, and costs from 2 to 30 bp. Both trade on the same prices and signals. cvxportfolio is told
the true covariance and means; Costate estimates them. Both are told the half-lives. A day's net
return is the true mean less the variance (risk aversion 2) and the costs paid, in bp a year.
Costate's time is the processor time of its whole command, which reads the files and walks three
strategies.
"""

import importlib
import json
import subprocess
import tempfile
from pathlib import Path
from typing import NamedTuple

import h5py
import numpy as np
import pandas as pd
from arguments import build_parser
from engine import children_seconds
from numpy.typing import NDArray
from scipy.signal import lfilter

Array = NDArray[np.float64]
NAMES, YEAR, WINDOW, GAMMA, CAP, BLOCK = 100, 252, 756, 2, 0.03, 21
SIGNALS = {"fast": (3, 0.10), "slow": (120, 0.03)}  # half-life in days, and spread


class Market(NamedTuple):
    exposures: Array
    own: Array
    costs: Array
    forecasts: dict[str, pd.DataFrame]
    returns: pd.DataFrame  # from each date's close to the next


def simulate(days: int, seed: int) -> Market:
    random, rows = np.random.default_rng(seed), WINDOW + days + 1
    index = pd.bdate_range("2000-01-03", periods=rows, name="date")
    names = [f"N{i:02}" for i in range(NAMES)]
    beta, own = random.uniform(0.8, 1.2, NAMES), random.uniform(0.18, 0.36, NAMES)
    exposures = np.vstack([0.16 * beta, 0.1 * (np.arange(5)[:, None] == np.arange(NAMES) % 5)])
    parts = {"premium": np.tile(0.05 * beta, (rows, 1))}
    for name, (half_life, spread) in SIGNALS.items():
        rho = 0.5 ** (1 / half_life)
        news = random.standard_normal((rows, NAMES))
        news[1:] *= (1 - rho**2) ** 0.5
        parts[name] = spread * own / 0.27 * lfilter([1], [1, -rho], news, axis=0)
    shocks = random.normal(size=(rows, 6)) @ exposures + own * random.normal(size=(rows, NAMES))
    returns = pd.DataFrame(sum(parts.values()) / YEAR + shocks / YEAR**0.5, index, names)
    costs = random.permutation(np.geomspace(2e-4, 30e-4, NAMES))
    forecasts = {name: pd.DataFrame(part, index, names) for name, part in parts.items()}
    return Market(exposures, own, costs, forecasts, returns)


def net_returns(market: Market, weights: Array) -> Array:
    means = np.sum([part.to_numpy()[WINDOW:-1] for part in market.forecasts.values()], axis=0)
    returns = market.returns.to_numpy()[WINDOW:-1]
    drifted = weights * (1 + returns) / (1 + (weights * returns).sum(1, keepdims=True))
    paid = np.abs(weights - np.vstack([np.zeros(NAMES), drifted[:-1]])) @ market.costs
    risk = ((weights @ market.exposures.T) ** 2).sum(1) + weights**2 @ market.own**2
    return np.asarray(1e4 * ((weights * means).sum(1) - GAMMA * risk / 2 - YEAR * paid))


def by_costate(program: Path, market: Market) -> tuple[Array, float]:
    with tempfile.TemporaryDirectory() as name:
        folder, signals = Path(name), {}
        (1 + market.returns).cumprod().shift(fill_value=1).to_csv(folder / "prices.csv")
        for key, table in market.forecasts.items():
            table.to_csv(folder / f"{key}.csv", float_format="%.6f")
            life = {"half_life": SIGNALS[key][0]} if key in SIGNALS else {}
            signals[key] = {"file": f"{key}.csv", "per": "year", **life}
        keys = {"window": WINDOW, "delay": 0, "max_weight": CAP, "resamples": 20}
        job = {
            "market": {"history": {"prices": "prices.csv", "periods_per_year": YEAR}},
            "costs": {"proportional": market.costs.tolist()},
            "backtest": {"risk_aversion": GAMMA, "forecast": {"signals": signals}, **keys},
        }
        (folder / "job.yaml").write_text(json.dumps(job))
        began = children_seconds()
        subprocess.run(
            [program, "backtest", "job.yaml", "-o", "out.h5", "-q"], cwd=name, check=True
        )
        seconds = children_seconds() - began
        with h5py.File(folder / "out.h5") as file:
            weights = file["backtest/weights"][0, 0, :-1]
    return weights, seconds / len(weights)


def by_cvxportfolio(market: Market, horizon: int) -> tuple[Array, float]:
    cvx, names = importlib.import_module("cvxportfolio"), market.returns.columns
    exposures = pd.DataFrame(market.exposures / YEAR**0.5, columns=names)
    risk = cvx.FactorModelCovariance(F=exposures, d=pd.Series(market.own**2 / YEAR, names))
    costs = pd.Series(market.costs, names)
    objective = -GAMMA / 2 * risk - cvx.TransactionCost(a=costs, b=None)
    for name, table in market.forecasts.items():
        decay = 0.5 ** (1 / SIGNALS[name][0]) if name in SIGNALS else 1
        objective = objective + cvx.ReturnsForecast(table / YEAR, decay=decay)
    limits = [cvx.LongOnly(applies_to_cash=True), cvx.MaxWeights(CAP)]
    policy = cvx.MultiPeriodOptimization(
        objective, limits, planning_horizon=horizon, include_cash_return=False, solver="CLARABEL"
    )
    simulator = cvx.MarketSimulator(
        returns=market.returns.assign(cash=0.0),
        cash_key="cash",
        costs=[cvx.TransactionCost(a=costs, b=None)],
        min_history=pd.Timedelta(0),
    )
    result = simulator.backtest(policy, start_time=market.returns.index[WINDOW])
    days = len(market.returns) - WINDOW - 1
    return result.w_plus[names].to_numpy()[:days], float(result.policy_times.median())


def main() -> None:
    parser = build_parser(__doc__)
    parser.add_argument("--days", type=int, default=2520)
    parser.add_argument("--horizons", type=int, nargs="*", default=[3, 4, 5, 6, 10])
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    market = simulate(options.days // BLOCK * BLOCK, options.seed)
    weights, seconds = by_costate(options.build.resolve() / "costate", market)
    ours = net_returns(market, weights)
    print("| Policy | Net return | Costate's, less this | ms a decision |\n" + "| --- " * 4 + "|")
    print(f"| Costate | {ours.mean():.1f} | | {1e3 * seconds:.3f} |", flush=True)
    for horizon in options.horizons:
        weights, seconds = by_cvxportfolio(market, horizon)
        gaps = (ours - net_returns(market, weights)).reshape(-1, BLOCK).mean(1)
        edge = f"{gaps.mean():.1f} ± {gaps.std(ddof=1) / len(gaps) ** 0.5:.1f}"
        cells = f"{ours.mean() - gaps.mean():.1f} | {edge} | {1e3 * seconds:.1f}"
        print(f"| cvxportfolio, {horizon} days | {cells} |", flush=True)


if __name__ == "__main__":
    main()
