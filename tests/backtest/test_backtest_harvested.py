"""The harvested route, on a simulated history with a true hedging demand."""

import numpy as np
import pytest
import xarray as xr
from backtest_support import (
    assert_reconciles,
    dated,
    interrupt_and_resume,
    read,
    refusal,
    run_backtest,
    write_job,
)
from scipy.integrate import solve_ivp
from sklearn.covariance import ledoit_wolf
from support import costate

WINDOW, GAMMA, HORIZON = 5000, 5, 1.5
PREDICTORS = {
    "estimator": "ledoit_wolf",
    "predictors": {"file": "factor.csv", "columns": ["y"], "correct_bias": False},
}
QUICK = {"refit": 10, "epochs": 30, "warm_epochs": 10, "hidden": [16], "batch": 64, "paths": 32}


def simulate(rows, seed=3):
    """Three assets whose premium rises with a factor that rises when they fall."""
    random, dt = np.random.default_rng(seed), 1 / 252
    shocks, factor = random.standard_normal((rows, 4)) * dt**0.5, np.zeros(rows)
    for t in range(1, rows):
        factor[t] = (1 - 1.5 * dt) * factor[t - 1] + shocks[t, 3]
    drift = 0.08 + np.outer(np.r_[0, factor[:-1]], [0.2, 0.1, 0])
    returns = drift * dt + 0.14 * shocks[:, :3] + np.outer(shocks[:, 3], [-0.16, -0.08, 0.02])
    return dated(50 * np.cumprod(1 + returns, axis=0), list("ABC")), dated(factor, ["y"])


def calibrate(returns, factor):
    """kappa, theta, F, alpha, A, C and Sigma, as docs/history.md fits them."""
    pull, level = np.polyfit(factor[:-1], np.diff(factor), 1)
    shocks = np.diff(factor) - level - pull * factor[:-1]
    loading, mean = np.polyfit(factor[:-1], returns, 1)
    rest = returns - mean - np.outer(factor[:-1], loading)
    exposure, spread = shocks @ rest / (shocks @ shocks), 252 * shocks.var()
    own = 252 * ledoit_wolf(rest - np.outer(shocks, exposure))[0]
    sigma = own + spread * np.outer(exposure, exposure)
    alpha = 252 * mean - 0.02
    return -252 * pull, -level / pull, spread, alpha, 252 * loading, spread * exposure, sigma


def exact_hedge(market, factors):
    """C (b + D y) / gamma, from the Riccati equations of Kim and Omberg's value function."""
    kappa, theta, spread, alpha, loading, cross, sigma = market
    inverse, ratio = np.linalg.inv(sigma), (1 - GAMMA) / GAMMA

    def slopes(_, value):
        b, d = value
        constant, linear = alpha + cross * b, loading + cross * d
        return [
            ratio * constant @ inverse @ linear + kappa * (theta * d - b) + spread * b * d,
            ratio * linear @ inverse @ linear - 2 * kappa * d + spread * d * d,
        ]

    b, d = solve_ivp(slopes, (0, HORIZON), [0, 0], rtol=1e-9, atol=1e-12).y[:, -1]
    return np.outer(b + d * factors, cross) / GAMMA


def test_the_adjoints_change_the_trades_as_the_closed_form_says(tmp_path):
    prices, factor = simulate(WINDOW + 42)
    factor.to_csv(tmp_path / "factor.csv")
    free = {"default_limits": False, "cost": 0, "per_share": 0}
    actor = {"refit": 20, "paths": 512}
    job = write_job(
        tmp_path, prices, PREDICTORS, window=WINDOW, risk_aversion=GAMMA, actor=actor, **free
    )
    result = run_backtest(job).isel(variant=0)
    assert result.attrs["route"] == "harvested" and result.fallbacks.sum() == 0
    returns, y = (prices / prices.shift() - 1).to_numpy(), factor.y.to_numpy()
    demand, myopic = [], []
    for known in range(WINDOW, WINDOW + 40):
        if (known - WINDOW) % 20 == 0:
            market = calibrate(
                returns[known - WINDOW + 1 : known + 1], y[known - WINDOW : known + 1]
            )
        sigma = 252 * ledoit_wolf(returns[known - WINDOW + 1 : known + 1])[0]
        demand.append(np.linalg.solve(sigma, exact_hedge(market, y[known])[0]))
        myopic.append(np.linalg.solve(sigma, market[3] + market[4] * y[known]) / GAMMA)
    weights = result.weights.isel(date=slice(-1))
    moved = (weights.sel(strategy="decoder") - weights.sel(strategy="myopic")).values
    size, miss = np.abs(demand).max(), np.abs(moved - demand).max()
    assert weights.sel(strategy="myopic").values == pytest.approx(np.array(myopic), abs=1e-8)
    assert size > 0.2 and miss < 0.02 * size
    adjoints = read(tmp_path / "out.h5", "backtest/adjoints")
    assert adjoints.tolerance.values[0, :-1] == pytest.approx(1 / GAMMA, rel=1e-9)
    assert (adjoints.step_error < 0.02 * adjoints.hedge_size).all()


def small_job(folder, prices, factor, **keys):
    factor.to_csv(folder / "factor.csv")
    keys = {"window": 750, "max_weight": 0.5, "actor": QUICK, "resamples": 20, **keys}
    return write_job(folder, prices, PREDICTORS, **keys)


def ragged():
    prices, factor = simulate(790)
    prices.iloc[:15, 2] = prices.iloc[775:, 1] = np.nan
    return prices, factor


def test_later_prices_and_factors_change_no_earlier_trade(tmp_path):
    prices, factor = ragged()
    before = run_backtest(small_job(tmp_path, prices, factor))
    assert_reconciles(before)
    assert list(before.universe.values[[0, 19, 20, 24]]) == [2, 2, 3, 3]
    for row in (755, 761, 774):
        changed, moved = prices.ffill(), factor.copy()
        changed.iloc[row + 1 :] *= 1.05
        moved.iloc[row:] += 0.7
        after = run_backtest(small_job(tmp_path, changed, moved))
        past = {"date": slice(None, prices.index[row])}
        assert np.array_equal(before.trades.sel(past), after.trades.sel(past))
        assert not np.array_equal(before.trades, after.trades)


def test_ranks_and_interruptions_change_no_bit(tmp_path):
    job = small_job(tmp_path, *ragged(), risk_aversion=[2, 9], actor={**QUICK, "refit": 20})
    alone = [run_backtest(job), read(tmp_path / "out.h5", "backtest/adjoints")]
    assert alone[1].tolerance.values[:, 0] == pytest.approx([1 / 2, 1 / 9])
    xr.testing.assert_identical(alone[0], run_backtest(job, ranks=2))
    resumed = interrupt_and_resume(job)
    xr.testing.assert_identical(alone[0], read(resumed))
    xr.testing.assert_identical(alone[1], read(resumed, "backtest/adjoints"))


def test_a_failed_check_falls_back_on_the_actor_and_is_counted(tmp_path):
    job = small_job(tmp_path, *simulate(790), stationarity=0, risk_aversion=20)
    result = run_backtest(job, status=3).isel(variant=0)
    ours, actor = result.sel(strategy="cost_blind"), result.sel(strategy="actor")
    fell = ours.fallback.values == 3
    assert ours.fallbacks == fell.sum() > 0
    assert np.array_equal(ours.weights.values[fell], actor.weights.values[fell])


def test_the_harvested_route_keeps_the_caps(tmp_path):
    benchmark = {"weights": 1 / 3, "max_tracking_error": 0.1}
    job = small_job(tmp_path, *simulate(770), long_only=False, max_gross=1.1, benchmark=benchmark)
    result = run_backtest(job, "--set", "backtest.rebalance=[1, 3]")
    assert result.fallbacks.sum() == 0
    assert abs(result.weights[0, :, :-1]).sum("asset").max() <= 1.1 + 1e-12
    assert np.isfinite(read(tmp_path / "out.h5", "backtest/adjoints").hedge[1, :-1:3]).all()


def test_a_refit_that_does_not_revert_goes_without_predictors(tmp_path):
    prices, factor = simulate(790)
    factor.iloc[772:, 0] += 1.5 ** np.arange(18)
    result = run_backtest(small_job(tmp_path, prices, factor))
    adjoints = read(tmp_path / "out.h5", "backtest/adjoints").isel(aversion=0)
    assert list(adjoints.predicts.values) == [1, 1, 1, 0] and result.fallbacks.sum() == 0
    assert np.abs(adjoints.hedge[30:-1]).max() < 1e-3 < np.abs(adjoints.hedge[:20]).max()
    shown = costate("show", tmp_path / "out.h5").stdout
    assert f"At 1 of 4 refits, first at {prices.index[781]}" in shown


def test_a_predictor_that_never_reverts_is_refused_at_once(tmp_path):
    prices, factor = simulate(790)
    factor["y"] = 0.001 * factor.y + np.exp(np.arange(790) / 200)
    message = refusal(small_job(tmp_path, prices, factor))
    assert f"refit at {prices.index[751]}" in message and "does not revert" in message
