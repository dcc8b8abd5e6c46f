"""Forecast files that fade, costs by name, the caps, and the export."""

import numpy as np
import pandas as pd
import pytest
from backtest_support import (
    assert_reconciles,
    dated,
    holding_rule,
    refusal,
    run_backtest,
    simulate_prices,
    write_job,
)
from costate_analysis import cli
from scipy.signal import lfilter
from sklearn.covariance import ledoit_wolf

LEDOIT_WOLF = {"estimator": "ledoit_wolf"}
PRICES = simulate_prices()
SMALL = {"window": 60, "resamples": 20, "forecast": {"method": "model"}}


def covariance_before(prices, row, window):
    values = prices.to_numpy()[row - window - 1 : row]
    return 252 * ledoit_wolf(values[1:] / values[:-1] - 1)[0]


def test_files_are_discounted_by_their_own_decay(tmp_path):
    n, window, gamma = 40, 1000, 40
    prices, random = simulate_prices(window + 4, n), np.random.default_rng(5)
    lives, spreads = np.array([[3], [120]]), np.array([[0.1], [0.03]])
    rho, signals, files = 0.5 ** (1 / lives), [], {}
    for name, r, s in zip(("fast", "slow"), rho[:, 0], spreads[:, 0], strict=True):
        news = s * (1 - r * r) ** 0.5 * random.standard_normal((len(prices) + 2000, n))
        signals.append(lfilter([1], [1, -r], news, axis=0)[2000:])
        dated(signals[-1] + 0.04, prices.columns).to_csv(tmp_path / f"{name}.csv")
        files[name] = {"file": f"{name}.csv", "per": "year"}
    cost, impact = np.geomspace(2e-4, 3e-3, n), np.geomspace(0.2, 0.01, n)
    job = write_job(
        tmp_path,
        prices,
        LEDOIT_WOLF,
        window=window,
        risk_aversion=gamma,
        default_limits=False,
        resamples=20,
        forecast={"signals": files},
    )
    words = ["--set", f"costs={{proportional: {list(cost)}, impact: {list(impact)}}}"]
    sigma = covariance_before(prices, window + 1, window)
    m, free = np.linalg.solve(gamma * sigma, np.full(n, 0.06)), (-np.inf, np.inf)
    years, shares = holding_rule(gamma, sigma, m, free, cost, impact, spreads, rho, 1 / 252, 378)
    drift = 0.06 + (shares * [signal[window] for signal in signals]).sum(0)
    hessian, u = gamma * sigma + np.diag(impact / years), np.zeros(n)
    for i in np.tile(np.arange(n), 200):
        force = drift[i] - hessian[i] @ u + hessian[i, i] * u[i]
        u[i] = np.sign(force) * max(abs(force) - cost[i] / years[i], 0) / hessian[i, i]

    def miss(*lives):
        sets = [
            f"backtest.forecast.signals.{k}.half_life={v}"
            for k, v in zip(files, lives, strict=False)
        ]
        result = run_backtest(job, *words, *(w for s in sets for w in ("--set", s)))
        assert_reconciles(result)
        first = result.sel(strategy="decoder").isel(variant=0, date=0)
        w = first.weights.values
        assert first.cost == pytest.approx(1e6 * (cost @ abs(w) + impact @ w**2 / 2))
        return np.linalg.norm(w - u) / np.linalg.norm(u)

    assert miss() < 0.1 and miss(3, 120) < 0.1 and miss(120, 3) > 0.5


def test_costs_in_a_file_are_checked(tmp_path):
    pd.Series(np.arange(8), PRICES.columns, name="bp").to_csv(tmp_path / "costs.csv")
    message = refusal(write_job(tmp_path, PRICES, **SMALL), "--set", "costs.proportional=costs.csv")
    assert "N1 has 1, but a cost is a fraction" in message


def test_a_fund_keeps_its_caps(tmp_path):
    benchmark = {"weights": 0.125, "max_tracking_error": 0.07}
    limits = {"long_only": False, "min_total": 1, "max_gross": 1.2, "max_turnover": 0.1}
    job = write_job(tmp_path, PRICES, LEDOIT_WOLF, benchmark=benchmark, **limits, **SMALL)
    result = run_backtest(job, "--set", "backtest.benchmark.max_tracking_error=[0.07, 0.1]")
    assert_reconciles(result)
    assert result.fallbacks.sum() == 0
    weights = result.weights.values[:, :, :-1]
    held = (result.trades.cumsum("date") - result.trades) * result.price / result.wealth
    traded = abs(result.weights - held).sum("asset").values[:, :, 1:-1]
    sigmas = np.array([covariance_before(PRICES, row, 60) for row in range(61, 399)])
    tracking = np.einsum("vsti,tij,vstj->vst", weights - 0.125, sigmas, weights - 0.125) ** 0.5
    assert traded.max() == pytest.approx(0.1, abs=1e-11)
    assert abs(weights).sum(-1).max() == pytest.approx(1.2, abs=1e-11)
    assert tracking.max((1, 2)) == pytest.approx([0.07, 0.1], abs=1e-11)


def test_a_forced_sale_passes_the_turnover_cap_by_the_least_and_is_counted(tmp_path):
    prices = PRICES.copy()
    prices.iloc[170:201, 3] = np.nan
    result = run_backtest(write_job(tmp_path, prices, max_turnover=0.05, **SMALL))
    ours = result.sel(strategy="equal_weight").isel(variant=0)
    assert ours.fallbacks == 1 and ours.fallback.sel(date=prices.index[201]) == 5
    assert list(ours.asset[ours.trades.sel(date=prices.index[201]) != 0]) == ["N3"]
    assert abs(ours.weights[0]).sum() == pytest.approx(0.05)


def test_the_export_holds_wealth_weights_and_trades(tmp_path):
    prices = PRICES.rename(columns={"N0": "cash", "N1": "=N1"})
    result = run_backtest(write_job(tmp_path, prices, rebalance=["daily", "weekly"], **SMALL))
    cli.export([str(tmp_path / "out.h5")])
    table = pd.read_csv(tmp_path / "out.csv", float_precision="round_trip").query("variant == 1")
    ours = result.sel(strategy="decoder").isel(variant=1)
    assert list(table.date) == list(ours.date.values) and np.array_equal(table.wealth, ours.wealth)
    assert np.array_equal(table.cash_weight, ours.weights.sel(asset="cash"))
    assert np.array_equal(table["'=N1_trade"], ours.trades.sel(asset="=N1"))
    cli.export([str(tmp_path / "out.h5"), "--summary", "--strategy", "all", "--force"])
    table = pd.read_csv(tmp_path / "out.csv")
    assert list(table["key.rebalance"]) == ["daily"] * 5 + ["weekly"] * 5
    assert table.sharpe.values == pytest.approx(result.metrics.sel(metric="sharpe").values.ravel())
    with pytest.raises(SystemExit, match="2"):
        cli.export([str(tmp_path / "out.h5"), "--variant", "2", "--force"])
