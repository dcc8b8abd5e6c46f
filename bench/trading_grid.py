"""Scores the decoder's trades against dynamic optima under costs, without sampling error.

    python bench/trading_grid.py SHARED [CASE...]

SHARED/reference/costs_grid.py has the cases and scores any policy; it needs SciPy 1.12. The trades
come from the decoder, through tests/portfolio/decide_states.c. Where a signal is correlated with
prices, its hedging term is harvested by `costate run`. Losses are in basis points a year.
"""

import csv
import importlib
import json
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

import h5py
import numpy as np
from arguments import build_parser
from numpy.typing import NDArray
from scipy.interpolate import RegularGridInterpolator

Array = NDArray[np.float64]


def factor_keys(half_lives: Array, per_year: float, loading: Array, cross: Array) -> dict[str, Any]:
    """Independent factors of unit variance. `cross` is for shocks of unit variance."""
    kappa = np.log(2) * per_year / half_lives
    return {
        "mean_reversion": kappa.tolist(),
        "long_run_mean": [0] * len(kappa),
        "covariance": np.diag(2 * kappa).tolist(),
        "loading": loading.tolist(),
        "asset_covariance": (cross * np.sqrt(2 * kappa)).tolist(),
    }


def decide(build: Path, job: Path, *columns: Array) -> Array:
    """The last columns are the holdings."""
    records = np.column_stack(columns).tobytes()
    tool = build / "tests/decide_states"
    done = subprocess.run([tool, job], input=records, stdout=subprocess.PIPE, check=True)
    return np.frombuffer(done.stdout).reshape(columns[-1].shape)


def grid_job(case: Any) -> dict[str, Any]:
    market = {"excess_return": case.premium, "covariance": case.covariance.tolist()}
    if case.signals:
        life, spread, link = np.array(
            [(s.half_life, s.spread, s.correlation) for s in case.signals]
        ).T
        cross = case.volatility[0] * link[None]
        market["factors"] = factor_keys(life, case.per_year, spread[None], cross)
    return {
        "market": market,
        "investor": {"risk_aversion": case.gamma, "horizon": case.periods / case.per_year},
        "constraints": {"long_only": True, "max_weight": 1},
        "costs": {"proportional": case.cost, "period": 1 / case.per_year},
    }


def harvest_hedge(build: Path, job: Path, case: Any) -> Any:
    """P_XY / lambda_X, by horizon and the one factor."""
    axes = np.geomspace(1, case.periods, 10) / case.per_year, np.linspace(-4, 4, 9)
    states, result = job.with_name("states.csv"), job.with_name("out.h5")
    rows = [f"1,{min(t, case.periods / case.per_year)},{y}\n" for t in axes[0] for y in axes[1]]
    states.write_text("wealth,horizon,y\n" + "".join(rows))
    sets = [f"--set=states.file={states}", "--set=market.factors.names=[y]", "--set=tolerance=0.01"]
    done = subprocess.run([build / "costate", "run", job, "-o", result, "-q", *sets], check=False)
    if done.returncode not in (0, 3):
        raise SystemExit("the harvest failed")
    with h5py.File(result) as file:
        ratio = file["adjoints/P"][:, 0, 1] / file["adjoints/lambda"][:, 0]
    return RegularGridInterpolator(axes, ratio.reshape(10, 9), bounds_error=False, fill_value=None)


def score_grid(build: Path, job: Path, grid: Any) -> float:
    """With one asset the decoder keeps to a band, which its trades from 0 and from 1 show."""
    case = grid.case
    job.write_text(json.dumps(grid_job(case)))
    hedge = harvest_hedge(build, job, case) if any(s.correlation for s in case.signals) else None
    nodes = (slice(None, None, case.nodes - 1),) if case.signals else ()
    held = np.column_stack([h[nodes].ravel() for h in grid.held])
    factors = [y[nodes].ravel() / s.spread for y, s in zip(grid.signals, case.signals, strict=True)]

    horizon = np.repeat(np.arange(1, case.periods + 1) / case.per_year, len(held))
    factors = [np.tile(y, case.periods) for y in factors]
    ratios = [hedge((horizon, y)) if hedge else 0 * y for y in factors]
    trades = decide(build, job, horizon, *factors, *ratios, np.tile(held, (case.periods, 1)))

    def policy(left: int) -> list[Array]:
        weights = trades[(left - 1) * len(held) : left * len(held)]
        if case.signals:
            return [np.clip(grid.held[0], *weights.reshape(2, *grid.shape[1:]))]
        return [w.reshape(grid.shape) for w in weights.T]

    return float(grid.solve(policy)[0])


def score_quadratic(build: Path, job: Path, case: Any) -> float:
    """The policy is linear. A name's rule reads only its own signals, so two factors serve."""
    n = len(case.impact)
    loading = np.column_stack([np.diag(case.loading), np.diag(case.loading, n)])
    factors = factor_keys(case.half_life[[0, n]], 1 / case.dt, loading, 0 * loading)
    market = {"excess_return": [0] * n, "covariance": case.covariance.tolist(), "factors": factors}
    investor = {"risk_aversion": case.gamma, "horizon": 100}
    costs = {"impact": case.impact.tolist()}
    job.write_text(json.dumps({"market": market, "investor": investor, "costs": costs}))
    unit = np.eye(n + 2)
    moves = decide(build, job, np.full(n + 2, 100.0), unit[:, n:], 0 * unit[:, n:], unit[:, :n]).T
    total = np.diag(case.impact) @ np.linalg.inv(moves[:, :n])
    slope = np.hstack([np.diag(column) for column in (total @ moves[:, n:]).T])
    return float(case.yearly_value(total - np.diag(case.impact), slope))


def main() -> None:
    parser = build_parser(__doc__)
    parser.add_argument("shared", type=Path)
    parser.add_argument("cases", nargs="*")
    options = parser.parse_args()
    sys.path.append(str(options.shared / "reference"))
    reference = importlib.import_module("costs_grid")
    optima: dict[str, float] = {}
    for table in ("expected_quadratic.csv", "expected_grid.csv"):
        rows = csv.DictReader((options.shared / "optimum/costs" / table).read_text().splitlines())
        optima |= {row["case"]: float(row["optimum_bp"]) for row in rows}
    print("| Case | Optimum | Loss |\n| --- | --- | --- |")
    for name in options.cases or optima:
        with tempfile.TemporaryDirectory() as folder:
            job = Path(folder, "job.yaml")
            if name in reference.CASES:
                value = score_grid(options.build, job, reference.Grid(reference.CASES[name]))
            else:
                value = score_quadratic(options.build, job, reference.QUADRATIC[name])
        print(f"| {name} | {optima[name]:.1f} | {optima[name] - 1e4 * value:.2f} |", flush=True)


if __name__ == "__main__":
    main()
