"""Estimators, the cash rate, bias and standard errors, against formulas and simulation."""

import h5py
import numpy as np
import pandas as pd
from backtest_support import run_backtest
from costate_analysis import open_result
from costate_analysis.report import market as report
from history_support import calibrate, refusal, solve, walk, write_job
from numpy.testing import assert_allclose
from scipy.signal import lfilter
from support import costate

MONTHS = pd.period_range("1980-01", periods=361, freq="M").rename("Date")
PREDICTOR = {"file": "y.csv", "columns": ["y"]}


def persistent(folder, seed, rho=0.98, slope=0.1):
    """A stock whose shocks have a correlation of -0.95 with its predictor's."""
    shocks = np.random.default_rng(seed).normal(size=(2, len(MONTHS)))
    shocks[0, 0] /= np.sqrt(1 - rho**2)
    y = lfilter([0.04], [1, -rho], shocks[0])
    returns = (0.06 + slope * np.roll(y, 1)) / 12 + 0.04 * np.array([-0.95, 0.312]) @ shocks
    pd.DataFrame({"y": y}, MONTHS).to_csv(folder / "y.csv")
    pd.DataFrame({"stock": returns}, MONTHS)[1:].to_csv(folder / "r.csv")
    return {"returns": folder / "r.csv", "predictors": folder / "y.csv", "column": "y"}


def test_the_default_keeps_variances_and_shrinks_correlations(tmp_path):
    returns = walk(names=6).pct_change()[1:] * [1, 0.02, 3, 1, 1, 1]
    returns.to_csv(tmp_path / "r.csv")
    z = ((returns - returns.mean()) / returns.std(ddof=0)).to_numpy()
    products, off = z[:, :, None] * z[:, None, :], ~np.eye(6, dtype=bool)
    intensity = products.var(0)[off].sum() / len(z) / (products.mean(0)[off] ** 2).sum()
    want = 252 * np.cov(returns.T, ddof=0) * (1 - intensity * off)
    assert_allclose(solve(write_job(tmp_path, {"returns": "r.csv"}))["covariance"], want)


def test_the_slopes_bias_falls_and_its_intervals_cover(tmp_path):
    plain, corrected, errors = np.empty((3, 200))
    for seed in range(200):
        market = calibrate(**persistent(tmp_path, seed), correct_bias=1)
        corrected[seed], errors[seed] = market["loading"][0] - 0.1, market["loading_se"][0]
        y, r = (
            np.loadtxt(tmp_path / f, delimiter=",", skiprows=1, usecols=1)
            for f in ("y.csv", "r.csv")
        )
        plain[seed] = 12 * np.polyfit(y[1:-1], r[1:], 1)[0] - 0.1
    covered = np.mean(np.abs(corrected) < 1.96 * errors)
    print(f"bias {plain.mean():.4f} to {corrected.mean():.4f}; intervals cover {covered}")
    assert abs(corrected.mean()) < plain.mean() / 4
    assert 0.9 <= covered < 0.99


def test_a_lag_delays_knowledge_and_leaves_the_process(tmp_path):
    keys = persistent(tmp_path, 1)
    lagged, earlier = calibrate(**keys, lag=2), calibrate(**keys, last_date=str(MONTHS[-3]))
    for name in ("loading", "cross_covariance", "mean_reversion", "latest_factors"):
        assert_allclose(lagged[name], earlier[name])
    y = pd.read_csv(tmp_path / "y.csv", index_col=0).assign(z=np.sin(np.arange(361) ** 2))
    y.to_csv(tmp_path / "y.csv")
    predictors = {"file": "y.csv", "columns": ["y", "z"], "lag": {"z": 1}}
    market = solve(write_job(tmp_path, {"returns": "r.csv", "predictors": predictors}))
    assert_allclose(market["initial"], [y.y.iloc[-1], y.z.iloc[-2]])


def bills(folder):
    """Total returns that pay the bill rate and a constant premium."""
    rng = np.random.default_rng(4)
    rate = pd.Series(0.04 * np.exp(lfilter([0.12], [1, -0.985], rng.normal(size=361))), MONTHS)
    excess = pd.DataFrame(0.003 + 0.01 * rng.normal(size=(361, 2)), MONTHS, ["A", "B"])[1:]
    excess.to_csv(folder / "excess.csv")
    excess.add(rate.shift()[1:] / 12, axis=0).to_csv(folder / "total.csv")
    pd.DataFrame({"y": rate, "DTB3": 100 * rate}).to_csv(folder / "y.csv")
    return rate, {"file": "y.csv", "column": "DTB3", "unit": "percent"}


def test_a_rate_series_makes_returns_excess(tmp_path):
    rate, series = bills(tmp_path)
    total = {"returns": "total.csv", "predictors": PREDICTOR}
    assert "looks like an interest rate" in refusal(write_job(tmp_path, total))
    unstated = {"file": "y.csv", "column": "DTB3"}
    assert "rate.unit" in refusal(write_job(tmp_path, {**total, "rate": unstated}))
    job = write_job(tmp_path, {**total, "rate": series})
    assert f"rate: {rate.iloc[-1]:.17g}"[:14] in costate("check", job).stdout
    ours = solve(job)
    want = solve(write_job(tmp_path, {**total, "returns": "excess.csv", "excess": True}))
    for name in ("excess_return", "loading", "covariance"):
        assert_allclose(ours[name], want[name], atol=1e-12)


def test_a_rate_series_can_be_the_short_rate(tmp_path):
    rate, series = bills(tmp_path)
    job = write_job(tmp_path, {"returns": "total.csv", "predictors": PREDICTOR, "rate": series})
    brief = ("market.rate=y", "states={count: 1}", "certificate=false", "outcomes=false")
    costate("run", job, "-o", tmp_path / "short.h5", *(f"--set={word}" for word in brief))
    with h5py.File(tmp_path / "short.h5") as result:
        assert_allclose(result["coefficients/rate"], result["states/factors"][:, 0])
        assert rate.min() <= result["coefficients/rate"][0] <= rate.max()


def test_a_rate_series_pays_the_backtests_cash(tmp_path):
    rate, series = bills(tmp_path)
    rules = {"window": 60, "max_weight": 1e-9, "forecast": {"method": "model"}, "resamples": 20}
    job = write_job(tmp_path, {"returns": "total.csv", "rate": series}, backtest=rules)
    wealth = run_backtest(job).wealth.sel(strategy="decoder").values[0]
    assert_allclose(12 * np.diff(np.log(wealth)), rate[-len(wealth) : -1], atol=1e-7)


def test_a_backtest_holds_names_through_their_holidays(tmp_path):
    prices = walk()
    prices.iloc[7::20, :2] = np.nan
    prices.to_csv(tmp_path / "p.csv")
    rules = {"window": 30, "max_weight": 0.5, "forecast": {"method": "model"}, "resamples": 20}
    result = run_backtest(write_job(tmp_path, {"prices": "p.csv"}, backtest=rules))
    assert_allclose(result.weights.sel(strategy="equal_weight"), 1 / 3, atol=0.02)


def test_the_weights_error_is_that_of_the_closed_form(tmp_path):
    """Without limits it is Sigma^-1 / gamma^2 over the years, and a little from Sigma's error."""
    walk(rows=1000).to_csv(tmp_path / "p.csv")
    job = write_job(tmp_path, {"prices": "p.csv"})
    market = solve(job)
    inverse = np.linalg.inv(market["covariance"])
    assert_allclose(market["weights"], inverse @ market["excess_return"] / 4)
    assert_allclose(market["weights_se"], np.sqrt(np.diag(inverse) / market["years"]) / 4, rtol=0.1)
    assert_allclose(market["premium_se"], market["volatility"] / np.sqrt(999 / 252))
    assert np.array_equal(market["weights_se"], solve(job, ranks=2)["weights_se"])
    own = solve(write_job(tmp_path, {"prices": "p.csv"}, {"excess_return": [0.05, 0.04, 0.03]}))
    u, gain = own["weights"], own["weights"] @ own["covariance"] @ own["weights"]
    assert_allclose(own["weights_se"], np.sqrt((gain * np.diag(inverse) + u**2) / 999), rtol=0.1)


def test_the_weights_error_includes_the_hedge(tmp_path):
    """The centre is the solver's own answer, and the spread is that of refits to new histories."""
    history = {"returns": "r.csv", "predictors": PREDICTOR}
    investor = {"risk_aversion": 5, "horizon": 10}
    states = {"count": 1, "wealth": 1, "horizon": 10, "factors": [[0, 0]]}
    job = write_job(
        tmp_path, history, {"factors": {"initial": [0]}}, investor=investor, states=states
    )
    fits = []
    for seed in range(12):
        persistent(tmp_path, seed, rho=0.9, slope=0.4)
        fits.append(solve(job))
    with h5py.File(job.with_suffix(".h5")) as result:
        assert_allclose(fits[-1]["weights"], result["closed_form/weights"][0], atol=1e-4)
    assert fits[-1]["hedged"]
    with open_result(job.with_suffix(".h5")) as result:
        blocks = report.calibration(result).blocks
    assert "1980-03 to 2010-01" in blocks[0]
    assert f"{100 * fits[-1]['weights_error']:.1f}%" in blocks[1]
    assert blocks[-1].rows[-1][1] == "{:.3g} ± {:.2g}".format(
        *(fits[-1][k].item() for k in ("loading", "loading_se"))
    )
    ratio = np.mean([fit["weights_se"] for fit in fits]) / np.std([fit["weights"] for fit in fits])
    assert 0.7 < ratio < 2
