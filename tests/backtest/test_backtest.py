"""The closed-form route: causality, accounts, universes, sweeps and refusals."""

import json
import re

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from backtest_support import (
    assert_reconciles,
    dated,
    interrupt_and_resume,
    read,
    refusal,
    run_backtest,
    simulate_prices,
    write_job,
)
from support import ROOT, costate

DATA = next((p / "shared/data" for p in ROOT.parents if (p / "shared/data").is_dir()), None)
needs_data = pytest.mark.skipif(not DATA, reason="../shared/data is absent")
SMALL = {"window": 60, "max_weight": 0.25, "resamples": 50}
PRICES = simulate_prices()
DATES = PRICES.index


def ragged():
    """N0 lists late, N1 delists, and N2 is halted for two days."""
    prices = PRICES.copy()
    prices.iloc[:70, 0] = prices.iloc[340:, 1] = prices.iloc[300:302, 2] = np.nan
    return prices


def shares_of(result, strategy="equal_weight"):
    return result.trades.isel(variant=0).sel(strategy=strategy).to_pandas().cumsum()


@pytest.mark.parametrize("row", [275, 296, 299, 300, 322, 339, 343])
def test_later_prices_change_no_earlier_trade(tmp_path, row):
    before = run_backtest(write_job(tmp_path, ragged(), **SMALL))
    changed = ragged()
    noise = np.random.default_rng(row).normal(0, 0.03, changed.iloc[row + 1 :].shape)
    changed.iloc[row + 1 :] = PRICES.iloc[row + 1 :] * np.exp(noise)
    changed.iloc[row + 1 :, 5] = np.nan
    after = run_backtest(write_job(tmp_path, changed, **SMALL))
    for name in ("trades", "weights", "wealth", "cost"):
        past = {"date": slice(None, DATES[row])}
        assert np.array_equal(before[name].sel(past), after[name].sel(past))
    assert not np.array_equal(before.trades, after.trades)


def test_the_days_own_close_does_not_inform_its_choice(tmp_path):
    changed = PRICES.copy()
    changed.iloc[320] *= np.linspace(0.9, 1.1, 8)
    both = [run_backtest(write_job(tmp_path, p, **SMALL)) for p in (PRICES, changed)]
    moved = abs(both[0].weights - both[1].weights).sel(strategy="cost_blind").max("asset")[0]
    assert moved.sel(date=DATES[320]) < 1e-12
    assert moved.sel(date=DATES[321]) > 0.01


def test_listings_halts_and_delistings(tmp_path):
    result = run_backtest(write_job(tmp_path, ragged(), delisting={"return": -0.3}, **SMALL))
    assert_reconciles(result)
    shares = shares_of(result)
    assert shares.N0[shares.N0 > 0].index[0] == DATES[70 + 252 + 1]
    assert shares.N2[DATES[299]] == shares.N2[DATES[301]] > 0
    assert shares.N2[DATES[302] :].min() > 0
    assert shares.N1[DATES[339]] == shares.N1[DATES[344]] > 0
    assert shares.N1[DATES[345] :].abs().max() < 1e-9
    closed = result.price.sel(date=DATES[345], asset="N1")
    assert closed == pytest.approx(0.7 * PRICES.N1[DATES[339]])
    assert result.attrs["delistings"] == 1
    assert result.fallbacks.sum() == 0
    assert (result.cash / result.wealth).min() > -1e-12


def test_only_members_are_held(tmp_path):
    prices = simulate_prices(rows=600)
    rows = [(2011, name) for name in prices.columns[:6]]
    rows += [(2012, name) for name in [*prices.columns[3:], "GONE"]]
    members = pd.DataFrame(rows, columns=["Year", "Ticker"])
    members.to_csv(tmp_path / "members.csv", index=False)
    job = write_job(tmp_path, prices, membership="members.csv", **SMALL)
    weights = run_backtest(job).weights.isel(variant=0)
    for year, outside in (("2011", ["N6", "N7"]), ("2012", ["N0", "N1", "N2"])):
        held = weights.sel(date=slice(year, f"{year}-12-31")).max(["strategy", "date"])
        assert list(held.asset[held == 0]) == outside
    assert '"GONE"' in costate("check", job).stderr
    members[members.Year == 2011].to_csv(tmp_path / "members.csv", index=False)
    assert "2012-01-02: the membership file" in refusal(job, "--set", "backtest.last_date=2012-03")


@pytest.mark.parametrize(("per", "scale"), [("year", 1), ("period", 1 / 252)])
def test_a_users_forecast_is_traded_the_day_after_its_date(tmp_path, per, scale):
    favourite = np.arange(100, 200) % 8
    forecasts = dated(np.zeros((400, 8)), PRICES.columns).iloc[100:200]
    forecasts += scale * np.where(np.eye(8)[favourite], 0.5, -0.5)
    forecasts.iloc[:, ::-1].to_csv(tmp_path / "forecasts.csv")
    job = write_job(tmp_path, PRICES, forecast={"file": "forecasts.csv", "per": per}, **SMALL)
    result = run_backtest(job)
    assert list(result.date.values) == list(DATES[101:202])
    weights = result.weights.sel(strategy="cost_blind").values[0, :-1]
    assert np.array_equal(weights, 0.25 * np.eye(8)[favourite])
    assert "`period`'s or" in refusal(job, "--set", "backtest.forecast.per=null")


@pytest.mark.parametrize("keys", [{}, {"forecast": {"method": "model"}, "delay": 0}])
def test_returns_give_the_same_backtest_as_their_prices(tmp_path, keys):
    prices = ragged().assign(N2=PRICES.N2)
    job = write_job(tmp_path, prices, per_share=0, delisting={"return": -0.3}, **keys, **SMALL)
    expected = run_backtest(job)
    (prices / prices.shift() - 1).iloc[1:].to_csv(tmp_path / "returns.csv")
    swap = ["--set", "market.history={returns: returns.csv}"]
    result = run_backtest(job, *swap)
    assert list(result.date.values) == list(expected.date.values)
    assert np.array_equal(result.universe, expected.universe) and result.fallbacks.sum() == 0
    assert result.wealth.values == pytest.approx(expected.wealth.values, rel=1e-10)
    assert result.weights.values == pytest.approx(expected.weights.values, abs=1e-9)
    assert (result.weights.sel(asset="N0", strategy="decoder") > 0).any()
    assert "no share prices" in refusal(job, *swap, "--set", "backtest.per_share=0.01")


def test_a_loss_during_a_long_halt_is_borne(tmp_path):
    prices = PRICES.copy()
    prices.iloc[310:330, 3] = np.nan
    prices.iloc[330:, 3] *= 0.15
    result = run_backtest(write_job(tmp_path, prices, {"verified_jumps": True}, **SMALL))
    assert_reconciles(result)
    shares = shares_of(result).N3
    assert shares[DATES[309]] == shares[DATES[329]] > 0
    fall = result["return"].sel(strategy="equal_weight", date=DATES[330])
    assert fall == pytest.approx(-0.85 / 8, abs=0.03)


def test_the_defaults_are_long_only_and_at_most_fully_invested(tmp_path):
    job = write_job(tmp_path, PRICES.iloc[:, :2], window=60, resamples=20)
    result = run_backtest(job).isel(variant=0)
    assert result.weights.min() == 0 and result.weights.max() == pytest.approx(1)
    assert result.invested.sel(strategy="equal_weight") == pytest.approx(1)
    shown = costate("show", tmp_path / "out.h5").stdout
    assert "Limits: long only; total at most 100%." in shown and "invested" in shown


@pytest.mark.parametrize(("frequency", "delay"), [("B", 1), ("W-FRI", 0), ("M", 0)])
def test_slow_rows_are_traded_on_at_once(tmp_path, frequency, delay):
    dates = pd.date_range("1980-01-01", periods=400, freq=frequency).strftime("%Y-%m-%d")
    job = write_job(tmp_path, PRICES.set_axis(dates), forecast={"method": "model"}, **SMALL)
    assert run_backtest(job).date[0] == dates[60 + delay]


def test_many_fallbacks_flag_the_run(tmp_path):
    job = write_job(tmp_path, PRICES, stationarity=[0, 1e-8], **SMALL)
    done = costate("backtest", job, "-o", tmp_path / "out.h5", status=3)
    assert "in variant 0 a strategy fell back" in done.stderr
    assert list(read(tmp_path / "out.h5").status) == [2, 0]


@pytest.mark.parametrize(("every", "period"), [("weekly", "W"), ("monthly", "M"), (10, None)])
def test_a_schedule_trades_on_its_days_alone(tmp_path, every, period):
    result = run_backtest(write_job(tmp_path, PRICES.drop(DATES[300]), rebalance=every, **SMALL))
    assert_reconciles(result)
    dates = pd.DatetimeIndex(result.date.values[:-1])
    due = ~dates.to_period(period).duplicated() if period else np.arange(len(dates)) % every == 0
    traded = (result.trades != 0).any("asset").isel(variant=0, date=slice(-1))
    assert np.array_equal(traded.sel(strategy="equal_weight"), due)
    assert not traded.values[:, ~due].any() and result.rebalances == due.sum()


def test_any_key_is_swept_on_common_dates(tmp_path):
    keys = {"forecast": {"method": ["model", "ridge"]}, "delisting": {"return": [0, -0.5]}}
    job = write_job(
        tmp_path, ragged(), window=60, resamples=20, sweep={"max_weight": [0.2, None]}, **keys
    )
    swept = run_backtest(job, "--set", "backtest.cost=[0, 0.002]", ranks=2)
    table = costate("show", tmp_path / "out.h5").stdout
    assert re.search(r"\n +13 +-0.5 +ridge +0.2 +0.002 ", table)
    assert "Limits from variant 2: long only; total" in table
    resolved = tmp_path / "resolved.yaml"
    resolved.write_text(read(tmp_path / "out.h5", "/").attrs["job"])
    xr.testing.assert_identical(swept, run_backtest(resolved))
    keys = {"forecast": {"method": "model"}, "delisting": {"return": -0.5}, "cost": 0.002}
    one = run_backtest(
        write_job(tmp_path, ragged(), window=60, resamples=20, first_date=DATES[275], **keys)
    )
    for name in ("trades", "wealth", "metrics_se"):
        assert np.array_equal(swept[name][11], one[name][0], equal_nan=True)
    assert np.array_equal(swept.variant_price[11], one.price, equal_nan=True)


def test_swept_dates_share_one_axis(tmp_path):
    job = write_job(tmp_path, PRICES, first_date=[DATES[280], DATES[300]], **SMALL)
    swept = run_backtest(job).isel(variant=1)
    one = run_backtest(job, "--set", f"backtest.first_date={DATES[300]}").isel(variant=0)
    assert np.array_equal(swept.wealth[:, 20:], one.wealth) and swept.wealth[:, :20].isnull().all()
    assert np.array_equal(swept.metrics, one.metrics)


def test_a_sweep_is_its_variants_on_any_ranks_and_resumes(tmp_path):
    job = write_job(tmp_path, ragged(), risk_aversion=[2, 20], cost=[0, 0.001, 0.003], **SMALL)
    alone = run_backtest(job)
    assert_reconciles(alone)
    xr.testing.assert_identical(alone, run_backtest(job, ranks=3))
    keys = read(tmp_path / "out.h5", "backtest/variants").isel(variant=4)
    assert (keys.risk_aversion, keys.cost) == (20, 0.001)
    one = run_backtest(job, "--set", "backtest.risk_aversion=20", "--set", "backtest.cost=0.001")
    xr.testing.assert_identical(alone.isel(variant=4), one.isel(variant=0))
    resumed = interrupt_and_resume(job, "--set", "backtest.resamples=10000")
    assert np.array_equal(read(resumed).trades, alone.trades)


def test_standard_errors_match_the_spread_of_independent_days(tmp_path):
    prices = simulate_prices(rows=2000)
    job = write_job(tmp_path, prices, window=60, max_weight=0.25, forecast={"method": "model"})
    result = run_backtest(job).isel(variant=0)
    growth = np.log1p(result["return"].sel(strategy=["decoder", "equal_weight"]).values[:, 1:])
    slopes = 252 * np.exp(252 * growth.mean(axis=1))
    expected = (slopes * [1, -1] @ growth).std() / growth.shape[1] ** 0.5
    error = result.difference_se.sel(metric="return")
    assert error.sel(other="equal_weight") == pytest.approx(expected, rel=0.2)
    assert error.sel(other="myopic") == 0


def test_ruin_is_flagged(tmp_path):
    job = write_job(tmp_path, PRICES, window=60, default_limits=False, risk_aversion=[0.05, 200])
    result = run_backtest(job, status=3)
    assert list(result.status) == [1, 0]
    assert np.isnan(result.metrics.sel(strategy="cost_blind")[0]).all()
    assert "lost all" in costate("backtest", job, "-o", tmp_path / "out.h5", status=3).stdout


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ("window=500", "too short"),
        ("first_date=2010-06", "2010-06-01: the ridge needs"),
        ("first_date=2030-01-01", "fewer than 2 periods"),
        ("last_date=2001-01-01", "starts later"),
        ("min_total=1", "when 3 names can be held: no portfolio meets"),
        ("cost=[]", "list of numbers"),
        ("cost=[0, -1]", "backtest.cost"),
        ("window=[60, 5]", "must be at least 10"),
        ("sweep={windw: [60]}", "no key 'windw'"),
        ("sweep={seed: [1, 2]}", "only keys under backtest and costs"),
        ("sweep={window: 60}", "needs a list"),
        ("rebalance=fortnightly", "expected daily, weekly"),
        ("max_gross=1.6", "long only by default"),
        ("benchmark.weights=0.125", "both weights and max_tracking_error"),
        ("benchmark={weights: {N0: 1}, max_tracking_error: 0.01}", "max_tracking_error at 0.01;"),
        ("actor.epochs=5", "closed form"),
        ("forecast.method=file", "forecast.file"),
    ],
)
def test_refusals_name_their_cause(tmp_path, change, cause):
    prices = PRICES.copy()
    prices.iloc[350:, 3:] = np.nan
    assert cause in refusal(write_job(tmp_path, prices, **SMALL), "--set", f"backtest.{change}")


def test_an_unadjusted_split_is_refused(tmp_path):
    prices = PRICES.copy()
    prices.iloc[380:, 4] /= 2
    message = refusal(write_job(tmp_path, prices, **SMALL))
    assert '"N4"' in message and DATES[380] in message and "split" in message


def test_the_example_runs(tmp_path):
    shown = costate("backtest", ROOT / "jobs/backtest/job.yaml", "-o", tmp_path / "out.h5").stdout
    assert "the decoder is the myopic QP" in shown and "only survivors" in shown
    assert_reconciles(read(tmp_path / "out.h5"))


@pytest.mark.parametrize("name", ["large_cap", "long_short"])
def test_the_example_mandates_are_kept(tmp_path, name):
    job, early = ROOT / f"jobs/backtest/{name}.yaml", "--set=backtest.resamples=20"
    costate("backtest", job, "-o", tmp_path / "out.h5", early)
    assert read(tmp_path / "out.h5").fallbacks.sum() == 0


def shared_job(folder, prices, **backtest):
    job = {
        "market": {"rate": 0.02, "history": {"prices": str(DATA / prices)}},
        "backtest": backtest,
    }
    (folder / "job.yaml").write_text(json.dumps(job))
    return folder / "job.yaml"


@needs_data
def test_the_large_panel_keeps_its_limits(tmp_path):
    file = DATA / "us_large/sp500_2015_2020_sectors.csv"
    prices = "us_large/sp500_2015_2020_adjclose.csv.gz"
    result = run_backtest(
        shared_job(tmp_path, prices, max_weight=0.02, groups={"file": str(file), "max": 0.25})
    )
    assert result.attrs["days"] == 682 and result.fallbacks.sum() == 0
    assert_reconciles(result)
    weights = result.weights.values[0, :, :-1]
    sectors = pd.get_dummies(pd.read_csv(file, index_col=0).sector[result.asset.values])
    assert weights.min() == 0 and weights.max() == 0.02
    assert (weights @ sectors.to_numpy(float)).max() == pytest.approx(0.25, abs=1e-12)
    assert weights.sum(-1).max() == pytest.approx(1, abs=1e-12)


@needs_data
def test_real_late_listings_and_real_splits(tmp_path):
    result = run_backtest(shared_job(tmp_path, "panels/pypfopt_stock_prices.csv.gz", resamples=20))
    assert_reconciles(result)
    assert result.universe[0] == 10 and result.universe[-1] == 20
    unadjusted = "us_large/huge_stockdata_close_UNADJUSTED.csv.gz"
    assert "adjusted for splits" in refusal(shared_job(tmp_path, unadjusted))
