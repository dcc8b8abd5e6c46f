"""Calibration, against scikit-learn, simulated markets and real exports."""

import random

import h5py
import numpy as np
import pandas as pd
import pytest
from history_support import calibrate, run
from numpy.testing import assert_allclose
from sklearn.covariance import ledoit_wolf
from support import ROOT

DATA = next((p / "shared/data" for p in ROOT.parents if (p / "shared/data").is_dir()), None)
needs_data = pytest.mark.skipif(DATA is None, reason="the outside data sets are not here")


def random_returns(rows=60, names=3):
    rng = np.random.default_rng(rows)
    values = 0.01 * (rng.standard_t(6, (rows, names)) + rng.normal(size=(rows, 1)))
    dates = pd.bdate_range("2020-01-01", periods=rows, name="Date")
    return pd.DataFrame(values, dates, [f"S{i}" for i in range(names)])


PRICES = 50 * (1 + random_returns()).cumprod()


def changed(row, value):
    prices = PRICES.copy()
    prices.iloc[row, 1] = value
    return prices


@pytest.fixture
def save(tmp_path):
    def write(frame, name="history.csv", **options):
        frame.to_csv(tmp_path / name, **options)
        return tmp_path / name

    return write


@pytest.mark.parametrize(("rows", "names"), [(40, 1), (200, 7), (30, 60)])
def test_moments_are_scikit_learns(save, rows, names):
    returns = random_returns(rows, names)
    market = calibrate(returns=save(returns), window=rows - 5, rate=0.02, mean_shrinkage=0.25)
    mean = 252 * returns[5:].mean()
    assert_allclose(market["excess_return"], 0.75 * mean + 0.25 * mean.mean() - 0.02, atol=1e-13)
    assert_allclose(market["covariance"], 252 * ledoit_wolf(returns[5:])[0], atol=1e-14)


def test_layouts_give_the_same_market(save):
    want = 252 * ledoit_wolf(PRICES.pct_change()[1:])[0]
    fields = pd.concat({"Close": PRICES + 9, "Adj Close": PRICES, "Low": PRICES - 1}, axis=1)
    long = PRICES.rename_axis(columns="symbol").stack().rename("adjusted")
    forms = [PRICES[::-1], PRICES[["S2", "S0", "S1"]], fields, fields.swaplevel(axis=1), long]
    for form in forms:
        path = save(form, sep=";", decimal=",", date_format="%d.%m.%Y")
        market = calibrate("asset=S0", "asset=S1", "asset=S2", prices=path)
        assert_allclose(market["covariance"], want, atol=1e-14)


def test_a_gap_costs_only_its_date(save):
    prices = changed(9, np.nan)
    market = calibrate(prices=save(prices))
    assert_allclose(market["excess_return"], 252 * prices.dropna().pct_change().mean(), atol=1e-13)


@pytest.mark.parametrize(
    ("kind", "frame", "keys", "words"),
    [
        ("prices", changed(3, 0), {}, "line 5, column 3"),
        ("prices", changed(slice(5, None), np.nan), {}, '"S1" has no value on 2020-01-08'),
        ("prices", changed(slice(30, None), PRICES.S1[30:] / 3), {}, "split of 3 to 1"),
        ("prices", pd.concat([PRICES, PRICES[:1] + 1]), {}, "repeated from line 2"),
        ("prices", PRICES[:5], {}, "too short"),
        ("prices", PRICES, {"periods_per_year": 12}, "252 a year"),
        ("prices", PRICES[:8].set_axis([f"01/0{m}/2020" for m in range(1, 9)]), {}, "date_order"),
        ("returns", PRICES, {}, "give prices as `prices`"),
        ("returns", 100 * random_returns(), {}, "unit: percent"),
        ("returns", random_returns(), {"unit": "percent"}, "look like fractions"),
    ],
)
def test_faults_are_named(save, kind, frame, keys, words):
    assert words in run(2, **{kind: save(frame)}, **keys).stderr


def test_factors_recover_a_simulated_market(save):
    rng, rows, step = np.random.default_rng(3), 60_000, 1 / 12
    joint = np.array([[0.04, 0.01, -0.03], [0.01, 0.09, 0.015], [-0.03, 0.015, 0.09]])
    shocks = rng.multivariate_normal(np.zeros(3), joint * step, rows)
    factor = np.full(rows, 0.5)
    for t in range(1, rows):
        factor[t] = factor[t - 1] + 0.8 * (0.5 - factor[t - 1]) * step + shocks[t, 2]
    returns = (np.outer(np.roll(factor, 1), [0.3, -0.2]) + np.array([0.03, 0.06])) * step + shocks[
        :, :2
    ]
    days = pd.RangeIndex(1, rows + 1, name="month")
    market = calibrate(
        returns=save(pd.DataFrame(returns, days, ["A", "B"])),
        predictors=save(pd.DataFrame({"D": 2 * np.exp(factor), "P": 2.0}, days), "factor.csv"),
        column="log(D/P)",
    )
    assert_allclose(market["mean_reversion"], 0.8, atol=0.06)
    assert_allclose(market["long_run_mean"], 0.5, atol=0.02)
    assert_allclose(market["loading"], [0.3, -0.2], atol=0.06)
    assert_allclose(market["excess_return"], [0.03, 0.06], atol=0.03)
    assert_allclose(market["covariance"], joint[:2, :2], atol=0.002)
    assert_allclose(market["cross_covariance"], joint[:2, 2], atol=0.002)
    assert_allclose(market["factor_covariance"], 0.09, atol=0.002)
    assert_allclose(market["latest_factors"], factor[-1])


def test_factors_are_definite_with_few_periods_and_never_look_ahead(save):
    returns = random_returns(40, 80)
    signal = returns[["S0"]].rename(columns={"S0": "Y"})
    keys = {"returns": save(returns), "column": "Y", "lag": 1, "last_date": "2020-02-14"}
    market = calibrate(predictors=save(signal, "signal.csv"), **keys)
    cross = market["cross_covariance"][:, None]
    joint = np.block([[market["covariance"], cross], [cross.T, market["factor_covariance"][None]]])
    assert np.linalg.eigvalsh(joint)[0] > 1e-5
    signal.loc["2020-02-14":] = 7
    again = calibrate(predictors=save(signal, "signal.csv"), **keys)
    assert all(np.array_equal(market[key], again[key]) for key in market)


def test_mutated_histories_are_read_or_refused(tmp_path):
    rng, path = random.Random(5), tmp_path / "history.csv"
    fields = pd.concat({"Close": PRICES, "Open": PRICES}, axis=1)
    long = PRICES.rename_axis(columns="symbol").stack().rename("close")
    for form in [PRICES, fields, long] * 40:
        data = bytearray(form.round(2).to_csv().encode())
        for _ in range(rng.randint(1, 4)):
            at = rng.randrange(rng.choice([90, len(data)]))
            data[at : at + rng.randint(0, 8)] = bytes([rng.choice(b',;"\n /.-e09\xff')])
        path.write_bytes(data)
        done = run((0, 2), prices=path)
        assert "history.csv" in done.stderr if done.returncode else "nan" not in done.stdout


@needs_data
def test_the_large_panels():
    market = calibrate(prices=DATA / "us_large/sp500_2015_2020_adjclose.csv.gz", window=756)
    with h5py.File(DATA / "us_large/expected_last_756_days.h5") as want:
        daily = market["covariance"] / 252
        assert_allclose(market["excess_return"] / 252, want["mean"], rtol=1e-10)
        assert_allclose(market["shrinkage"], want["shrinkage"][()], rtol=1e-10)
        assert_allclose(np.diag(daily), want["covariance_diagonal"], rtol=1e-10)
        assert_allclose(daily[0], want["covariance_first_row"], rtol=1e-10)
    unadjusted = DATA / "us_large/huge_stockdata_close_UNADJUSTED.csv.gz"
    assert "split" in run(2, prices=unadjusted).stderr
    assert "MSFT" in run(2, prices=unadjusted, asset="MSFT").stderr
    assert calibrate(prices=unadjusted, asset="MSFT", verified_jumps=1)["window"] == 1257


@needs_data
@pytest.mark.parametrize(
    ("name", "assets", "window"),
    [
        ("exports/long_tidyquant_brazil.csv", 12, 108),
        ("exports/yfinance_multiheader_3.csv", 3, 2013),
        ("panels/pypfopt_stock_prices.csv.gz", 20, 895),
        ("panels/skfolio_sp500_20.csv.gz", 20, 8312),
        ("panels/skfolio_sp500_index.csv.gz", 1, 8312),
        ("french/49_Industry_Portfolios.CSV.gz", 49, 666),
        ("french/F-F_Research_Data_Factors.CSV", 4, 1182),
        ("french/F-F_Research_Data_Factors_daily.CSV.gz", 4, 25901),
    ],
)
def test_real_files_load(name, assets, window):
    keys = {"returns": DATA / name, "unit": "percent"} if "french" in name else {}
    market = calibrate(**(keys or {"prices": DATA / name}))
    assert (len(market["names"]), market["window"]) == (assets, window)


@needs_data
def test_twins_and_real_predictors():
    comma, point = (calibrate(prices=path) for path in sorted(DATA.glob("exports/semicolon*")))
    assert np.array_equal(comma["covariance"], point["covariance"])
    market = calibrate(
        returns=DATA / "french/49_Industry_Portfolios.CSV.gz",
        unit="percent",
        predictors=DATA / "predictors/goyal_welch_2022_monthly.csv",
        column="log(D12/Index)",
    )
    assert market["dates"] == ["1969-08", "2022-12"]
    assert_allclose(market["latest_factors"], np.log(66.9228 / 3839.5))
