"""A small backtest, done again from its description with NumPy, SciPy and scikit-learn."""

import numpy as np
import pytest
from backtest_support import holding_rule, run_backtest, simulate_prices, write_job
from scipy.optimize import brentq, minimize
from sklearn.covariance import ledoit_wolf
from sklearn.linear_model import Ridge

WINDOW, RATE, GAMMA, CAP, SECTOR_CAP = 100, 0.02, 8, 0.25, 0.6
COST, PER_SHARE, SLIPPAGE, PENALTY = 0.0005, 0.004, 0.0001, 30
PRICES = simulate_prices(rows=340)
P = PRICES.to_numpy()
N = P.shape[1]
ROWS = np.array([[1] * N, [1, 0] * (N // 2), [0, 1] * (N // 2)])
FIRST = 252 + 21 + 2


def signals(row):
    raw = np.stack([P[row - a] / P[row - b] - 1 for a, b in [(0, 1), (0, 5), (0, 21), (21, 252)]])
    return ((raw - raw.mean(axis=1, keepdims=True)) / raw.std(axis=1, keepdims=True)).T


def fit(known):
    rows = range(max(252, known - 1 - WINDOW), known - 1)
    x = np.vstack([signals(row) for row in rows])
    return Ridge(alpha=PENALTY).fit(x, np.concatenate([P[r + 2] / P[r + 1] - 1 for r in rows]))


def solve(drift, covariance, cost, holdings):
    """In purchases and sales, which make the cost linear."""
    both, cost = np.hstack([np.eye(N), -np.eye(N)]), np.tile(cost * np.ones(N), 2)
    limits = np.vstack([-ROWS, -np.eye(N), np.eye(N)])
    room = np.r_[1, SECTOR_CAP, SECTOR_CAP, np.full(N, CAP), np.zeros(N)] + limits @ holdings

    def loss(x):
        u = holdings + both @ x
        value = u @ covariance @ u / 2 - drift @ u + cost @ x
        return 30 * value, 30 * ((covariance @ u - drift) @ both + cost)

    slack = {"type": "ineq", "fun": lambda x: room + limits @ both @ x}
    found = minimize(
        loss,
        np.zeros(2 * N),
        jac=True,
        method="SLSQP",
        bounds=[(0, 1)] * (2 * N),
        constraints={**slack, "jac": lambda _: limits @ both},
        options={"ftol": 1e-15, "maxiter": 500},
    )
    return holdings + both @ found.x


def plan(model, covariance, cost):
    """Each name's years, and the share of each of the ridge's signals that lasts over them."""
    m = solve(np.full(N, 252 * model.intercept_ - RATE) / GAMMA, covariance, 0, np.zeros(N))
    lengths = np.array([[1], [5], [21], [231]])
    spread = 252 * np.abs(model.coef_)[:, None] * np.ones(N)
    rho = (lengths - 1) / (lengths + 1)
    return holding_rule(GAMMA, covariance, m, (0, CAP), cost, 0, spread, rho, 1 / 252, 378)


def bill(orders, price):
    one_way = (np.abs(orders).sum() + abs(orders.sum())) / 2
    return COST * one_way + np.abs(orders) @ (SLIPPAGE + PER_SHARE / price), one_way


def afford(orders, cash, price):
    def scaled(share):
        return np.where(orders > 0, share * orders, orders)

    def left(share):
        return cash - scaled(share).sum() - bill(scaled(share), price)[0]

    return orders if left(1) >= -1e-6 else scaled(brentq(left, 0, 1, xtol=1e-14))


def replay(strategy):
    cash, shares, book = 1e6, np.zeros(N), []
    for row in range(FIRST, len(P) - 1):
        known, wealth = row - 1, cash + shares @ P[row]
        returns = P[known - WINDOW + 1 : known + 1] / P[known - WINDOW : known] - 1
        covariance = 252 * ledoit_wolf(returns)[0]
        cost = COST + SLIPPAGE + PER_SHARE / P[known]
        refit = (row - FIRST) % 21 == 0
        if refit:
            model = fit(known)
        forecast = 252 * model.predict(signals(known)) - RATE
        if refit:
            years, lasting = plan(model, covariance, cost)
            period = np.exp(np.log(years).mean())
        if strategy == "decoder":
            forecast -= 252 * ((1 - lasting.T) * signals(known)) @ model.coef_
        holdings, weights = shares * P[row] / wealth, np.full(N, 1 / N)
        if strategy != "equal_weight":
            charge = cost / years / GAMMA if strategy == "decoder" else 0
            weights = solve(forecast / GAMMA, covariance, charge, holdings)
        orders = afford((weights - holdings) * wealth, cash, P[row])
        paid, one_way = bill(orders, P[row])
        book.append((wealth, paid, one_way / wealth, period, weights))
        shares = shares + orders / P[row]
        cash = (cash - orders.sum() - paid) * np.exp(RATE / 252)
    return [np.array(series) for series in zip(*book, strict=True)]


@pytest.fixture(scope="module")
def result(tmp_path_factory):
    folder = tmp_path_factory.mktemp("replay")
    sectors = "".join(f"{name},S{i % 2}\n" for i, name in enumerate(PRICES))
    (folder / "sectors.csv").write_text("ticker,sector\n" + sectors)
    job = write_job(
        folder,
        PRICES,
        {"estimator": "ledoit_wolf"},
        window=WINDOW,
        risk_aversion=GAMMA,
        max_weight=CAP,
        slippage=SLIPPAGE,
        groups={"file": "sectors.csv", "max": SECTOR_CAP},
        forecast={"penalty": PENALTY},
    )
    return run_backtest(job).isel(variant=0)


@pytest.mark.parametrize("strategy", ["decoder", "cost_blind", "equal_weight"])
def test_the_replay_agrees(result, strategy):
    wealth, paid, turnover, period, weights = replay(strategy)
    ours = result.sel(strategy=strategy).isel(date=slice(-1))
    assert list(result.date.values) == list(PRICES.index[FIRST:])
    assert ours.weights.values == pytest.approx(weights, abs=1e-6)
    assert ours.wealth.values == pytest.approx(wealth, rel=1e-7)
    assert ours.cost.values == pytest.approx(paid, abs=1e-2)
    assert ours.turnover.values == pytest.approx(turnover, abs=1e-6)
    assert turnover[1:].mean() > 0.001
    if strategy == "decoder":
        assert ours.holding_period.values == pytest.approx(period, rel=1e-5)
        assert (ours.trades.values[weights > 0.01] == 0).mean() > 0.2


def test_the_metrics_follow_their_definitions(result):
    for strategy in result.strategy.values:
        ours = result.sel(strategy=strategy)
        wealth, returns = ours.wealth.values, ours["return"].values[1:]
        excess = returns - np.expm1(RATE / 252)
        compound = (wealth[-1] / wealth[0]) ** (252 / len(returns)) - 1
        drawdown = (1 - wealth / np.maximum.accumulate(wealth)).max()
        expected = {
            "return": compound,
            "volatility": returns.std(ddof=1) * 252**0.5,
            "sharpe": excess.mean() / excess.std(ddof=1) * 252**0.5,
            "sortino": excess.mean() * (252 / np.mean(np.minimum(excess, 0) ** 2)) ** 0.5,
            "calmar": compound / drawdown,
            "drawdown": drawdown,
            "turnover": ours.turnover.values[:-1].mean(),
            "cost": 252 * (ours.cost / ours.wealth).values[:-1].mean(),
        }
        assert ours.metrics.to_series().to_dict() == pytest.approx(expected, rel=1e-9)
    gaps = result.metrics.values[0] - result.metrics.values[1:]
    assert np.array_equal(result.difference.values, gaps)
