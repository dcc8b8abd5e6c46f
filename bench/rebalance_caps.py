"""Times a 130/30 fund's daily rebalance with Costate's QP, Clarabel, OSQP and DAQP.

    pip install cvxpy clarabel osqp daqp pandas scikit-learn
    python bench/rebalance_caps.py PRICES.csv SECTORS.csv

The days are those of rebalance.py. Each has costs by name, impact, sector limits, a gross limit
and a turnover cap. Only Clarabel can state the tracking-error limit too, so a second series leaves
it out. Only the time inside a peer counts. The peers start cold, at their default tolerances.
"""

import importlib
from pathlib import Path

import numpy as np
import pandas as pd
from arguments import panel_parser
from numpy.typing import NDArray
from qp_series import Caps, Mandate, Problem, sector_mandate, solve_series
from rebalance import WINDOW, Day, rolling_days

GAMMA, YEARS = 2, 0.05


def by_peer(
    solver: str, mandate: Mandate, caps: Caps, problem: Problem
) -> tuple[NDArray[np.float64], float]:
    cp = importlib.import_module("cvxpy")
    u = cp.Variable(len(problem.drift))
    trades = cp.Variable(len(problem.drift))
    hessian = problem.covariance + np.diag(problem.impact * np.ones(u.size))
    gain = (problem.drift + problem.impact * problem.holdings) @ u - problem.cost @ trades
    limits = [
        trades >= u - problem.holdings,
        trades >= problem.holdings - u,
        cp.sum(trades) <= caps.turnover,
        cp.norm1(u) <= caps.gross,
        u >= mandate.lower,
        u <= mandate.upper,
        cp.sum(u) == 1,
        mandate.matrix[1:] @ u <= mandate.row_upper[1:],
    ]
    if np.isfinite(caps.tracking):
        root = np.linalg.cholesky(problem.covariance).T
        limits.append(cp.norm(root @ (u - caps.benchmark)) <= caps.tracking)
    stated = cp.Problem(cp.Maximize(gain - cp.quad_form(u, cp.psd_wrap(hessian)) / 2), limits)
    stated.solve(solver=solver)
    spent = stated.solver_stats
    return u.value, spent.solve_time + (spent.setup_time or 0)


def fund_days(driver: Path, mandate: Mandate, caps: Caps, days: list[Day]) -> list[Problem]:
    """Each day's holdings are the last day's solution, moved by prices."""
    holdings, problems = caps.benchmark, []
    cost = np.random.default_rng(0).permutation(np.geomspace(2e-4, 2e-3, len(holdings)))
    for covariance, excess, returns in days:
        charge = cost / (GAMMA * YEARS)
        problems.append(
            Problem(covariance, excess / GAMMA, charge, holdings, holdings, 20 * charge)
        )
        weights = solve_series(driver, mandate, problems[-1:], caps).weights[0]
        holdings = weights * (1 + returns) / (1 + weights @ returns)
    return problems


def main() -> None:
    parser = panel_parser(__doc__)
    parser.add_argument("--days", type=int, default=60)
    parser.add_argument("--every", type=int, default=6, help="the peers solve one day in this many")
    options = parser.parse_args()
    prices, driver = pd.read_csv(options.prices, index_col=0), options.build / "tests/qp_series"
    sectors = pd.read_csv(options.sectors, index_col="ticker").sector
    mandate, n = sector_mandate(list(sectors[prices.columns])), prices.shape[1]
    mandate.lower[:], mandate.row_lower[0] = -0.02, 1
    days = rolling_days(prices[: WINDOW + 1 + options.days])
    print("| Tracking limit | Peer | Costate, ms | Peer, ms | Largest gap |\n" + "| --- " * 5 + "|")
    for tracking, peers in ((0.03, ["CLARABEL"]), (np.inf, ["CLARABEL", "OSQP", "DAQP"])):
        caps = Caps(np.full(n, 1 / n), 1.6, 0.3, tracking)
        problems = fund_days(driver, mandate, caps, days)
        ours = solve_series(driver, mandate, problems, caps)
        chosen = slice(options.every - 1, None, options.every)
        for peer in peers:
            theirs = [by_peer(peer, mandate, caps, problem) for problem in problems[chosen]]
            gap = np.abs(ours.weights[chosen] - [weights for weights, _ in theirs]).max()
            times = 1e3 * ours.seconds[chosen].mean(), 1e3 * np.mean([t for _, t in theirs])
            print(
                f"| {tracking} | {peer} | {times[0]:.2f} | {times[1]:.1f} | {gap:.0e} |", flush=True
            )


if __name__ == "__main__":
    main()
