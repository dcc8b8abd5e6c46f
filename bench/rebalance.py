"""Times a daily rebalance with Costate's QP and with DAQP, and checks that they agree.

    micromamba create -p ENV -c conda-forge daqp numpy pandas scikit-learn
    ENV/bin/python bench/rebalance.py PRICES.csv SECTORS.csv

PRICES has a date and then a column a name; SECTORS has the columns ticker and sector. Each day
after the first 756 has a pooled ridge forecast and a Ledoit-Wolf covariance, both refitted monthly.
DAQP gets a screened problem and a warm start, and only the time inside it is counted.
"""

from pathlib import Path
from typing import NamedTuple

import daqp
import numpy as np
import pandas as pd
from arguments import panel_parser
from numpy.typing import NDArray
from qp_series import Mandate, Problem, sector_mandate, solve_series
from sklearn.covariance import ledoit_wolf

YEAR, MONTH, WINDOW, RATE = 252, 21, 756, 0.02
COST = 0.0005 / 0.25
AGREEMENT = 1e-8
AT_UPPER, AT_LOWER = 1, 3  # DAQP's marks for a limit in the starting working set


class Day(NamedTuple):
    covariance: NDArray[np.float64]
    excess: NDArray[np.float64]
    returns: NDArray[np.float64]


def signals(prices: pd.DataFrame) -> NDArray[np.float64]:
    """The 1-, 5- and 21-day returns and 12-1 momentum, standardised across names."""
    spans = [(0, 1), (0, 5), (0, MONTH), (MONTH, YEAR)]
    raw = np.stack([prices.shift(end) / prices.shift(start) for end, start in spans], axis=2)
    return np.asarray((raw - raw.mean(axis=1, keepdims=True)) / raw.std(axis=1, keepdims=True))


def rolling_days(prices: pd.DataFrame) -> list[Day]:
    features = signals(prices)
    following = (prices.shift(-1) / prices - 1).to_numpy()
    days = []
    for refit in range(WINDOW, len(prices) - 1, MONTH):
        covariance = YEAR * ledoit_wolf(following[refit - WINDOW : refit])[0]
        fitted = slice(max(YEAR, refit - WINDOW), refit)
        x, y = features[fitted].reshape(-1, 4), following[fitted].ravel()
        slopes = np.linalg.solve(x.T @ x + np.eye(4), x.T @ y)
        for day in range(refit, min(refit + MONTH, len(prices) - 1)):
            excess = YEAR * (y.mean() + features[day] @ slopes) - RATE
            days.append(Day(covariance, excess, following[day]))
    return days


def call_daqp(
    mandate: Mandate, problem: Problem, u: NDArray[np.float64], sides: NDArray[np.float64]
) -> tuple[NDArray[np.float64], float]:
    """Moves in place the names with a side (1 to buy, -1 to sell); gives row prices and seconds."""
    covariance, drift, cost, holdings, *_ = problem
    chosen, others = sides != 0, np.where(sides != 0, 0, u)
    kink = np.clip(holdings, mandate.lower, mandate.upper)
    lower = np.where((sides > 0) & (cost > 0), kink, mandate.lower)[chosen]
    upper = np.where((sides < 0) & (cost > 0), kink, mandate.upper)[chosen]
    taken = mandate.matrix @ others
    marks = np.select([u[chosen] <= lower, u[chosen] >= upper], [AT_LOWER, AT_UPPER])
    u[chosen], _, status, report = daqp.solve(
        np.ascontiguousarray(covariance[np.ix_(chosen, chosen)]),
        (covariance @ others - drift + cost * sides)[chosen],
        np.ascontiguousarray(mandate.matrix[:, chosen]),
        np.r_[upper, mandate.row_upper - taken],
        np.r_[lower, np.full(len(taken), -1e30)],
        np.r_[marks, np.zeros(len(taken))].astype(np.intc),
        primal_tol=1e-11,
    )
    if status != 1:
        raise SystemExit(f"DAQP ended with status {status}")
    return report["lam"][len(lower) :], report["setup_time"] + report["solve_time"]


def screened_daqp(mandate: Mandate, problem: Problem) -> tuple[NDArray[np.float64], float]:
    """Solves for the names held and the 50 most wanted, adding more until none wants to move."""
    covariance, drift, cost, holdings, start, _ = problem
    u, seconds = np.clip(start, mandate.lower, mandate.upper), 0.0
    sides = np.where(u > 0, -1, 0)
    wish = drift - covariance @ u
    sides[np.argsort(np.where(u > 0, np.inf, -wish))[:50]] = 1
    while True:
        row_prices, spent = call_daqp(mandate, problem, u, sides)
        seconds += spent
        u[u < 1e-11] = 0
        wish = drift - covariance @ u - row_prices @ mandate.matrix
        buys = (wish > cost + 1e-9) & (u < mandate.upper - 1e-10) & (sides <= 0)
        sells = (wish < -cost - 1e-9) & (u > 0) & (sides > 0) & (holdings > 0)
        if not (buys.any() or sells.any()):
            return u, seconds
        sides[buys], sides[sells] = 1, -1


def compare(driver: Path, mandate: Mandate, days: list[Day], gamma: float, cost: float) -> None:
    holdings = weights = np.zeros_like(mandate.lower)
    problems, peers, peer_seconds = [], [], 0.0
    for covariance, excess, returns in days:
        start = holdings if cost else weights
        problems.append(Problem(covariance, excess / gamma, cost / gamma, holdings, start))
        weights, seconds = screened_daqp(mandate, problems[-1])
        peers.append(weights)
        peer_seconds += seconds
        holdings = weights * (1 + returns) / (1 + weights @ returns)
    ours = solve_series(driver, mandate, problems)
    difference = np.abs(ours.weights - peers).max()
    print(
        f"{gamma:5g} {cost:6g} {1e3 * ours.seconds.mean():10.3f} {1e3 * ours.seconds.max():10.3f}"
        f" {1e3 * peer_seconds / len(days):8.3f} {ours.residuals.max():9.1e} {difference:11.1e}"
    )
    if not difference < AGREEMENT:
        raise SystemExit("the two solvers disagree")


def main() -> None:
    parser = panel_parser(__doc__)
    parser.add_argument("--days", type=int, help="stop after this many days")
    options = parser.parse_args()
    prices = pd.read_csv(options.prices, index_col=0)
    sectors = pd.read_csv(options.sectors, index_col="ticker").sector
    mandate = sector_mandate(list(sectors[prices.columns]))
    days = rolling_days(prices[: WINDOW + 1 + options.days] if options.days else prices)
    print(f"{len(days)} days, {prices.shape[1]} names; times in ms a day")
    print("gamma   cost  ours mean ours worst     DAQP  residual  difference")
    for gamma in (2, 40):
        for cost in (0, COST):
            compare(options.build / "tests" / "qp_series", mandate, days, gamma, cost)


if __name__ == "__main__":
    main()
