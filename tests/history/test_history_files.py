"""Price files as people save them: each gives the clean file's market, or names its fault."""

import numpy as np
import pandas as pd
import pytest
from history_support import calibrate, refusal, run, solve, walk, write_job
from numpy.testing import assert_allclose
from support import costate

DAILY = walk()
MONTHLY = walk(dates=pd.date_range("2015-01-01", periods=40, freq="MS"))
SECONDS = (DAILY.index - pd.Timestamp(0)) // pd.Timedelta(seconds=1)
LONG = DAILY.rename_axis(columns="Wertpapier").stack().rename("Kurs").reset_index()


@pytest.fixture
def save(tmp_path):
    def write(content):
        text = content if isinstance(content, str) else content.to_csv()
        (tmp_path / "data.csv").write_text(text)
        return tmp_path / "data.csv"

    return write


def mean_of(prices, per_year=252):
    return per_year * prices.dropna().pct_change().mean()


def dated(frame, dates, heading="Date"):
    return frame.set_axis(pd.Index(dates, name=heading))


def body(frame):
    return frame.to_csv(header=False)


def bars(close, seed=1):
    """Open, high, low, close and volume, under headings that say nothing."""
    rng = np.random.default_rng(seed)
    noise = np.exp(0.005 * rng.normal(size=(3, len(close))))
    opening = close.shift().fillna(close) * noise[0]
    ends = pd.concat([opening, close], axis=1)
    high, low = np.maximum(noise[1:], 1 / noise[1:])
    volume = np.round(1e6 * np.exp(0.3 * rng.normal(size=len(close))))
    fields = [opening, ends.max(axis=1) * high, ends.min(axis=1) / low, close, volume]
    return pd.DataFrame(dict(zip(["Acilis", "Y", "D", "Kapanis", "Hacim"], fields, strict=True)))


def pairs():
    ragged = [DAILY.S0[:-1], DAILY.S1, DAILY.S2]
    return pd.concat([column.reset_index() for column in ragged], axis=1).to_csv(index=False)


DAILY_FORMS = {
    "unix": dated(DAILY, SECONDS, "t"),
    "milliseconds": dated(DAILY, 1000 * SECONDS + 52_200_000, "Open time"),
    "nanoseconds": dated(DAILY, 10**9 * SECONDS),
    "serials": dated(DAILY, SECONDS // 86400 + 25569),
    "floats": dated(DAILY, DAILY.index.strftime("%Y%m%d.0")),
    "korean": dated(DAILY, DAILY.index.strftime("%Y년 %m월 %d일"), "날짜"),
    "weekdays": dated(DAILY, DAILY.index.strftime("%A, %B %d, %Y")),
    "german": DAILY.to_csv(date_format="%d. %b %Y").replace("Mar", "Mär").replace("May", "Mai"),
    "parts": DAILY.set_index([DAILY.index.year, DAILY.index.month, DAILY.index.day])
    .rename_axis(["Year", "Month", "Day"])
    .to_csv(),
    "bookkeeping": DAILY.assign(Nr=range(120), Jahr=DAILY.index.year, Month=DAILY.index.month),
    "remarks": DAILY.assign(Currency="USD", Note=[""] * 50 + ["ex dividend"] + [""] * 69),
    "empty_column": DAILY.assign(GONE=np.nan),
    "units_row": "Date,S0,S1,S2\n,USD,EUR,GBP\n" + body(DAILY),
    "metadata": "Name:,A Inc,B Inc,C Inc\nTicker:,S0,S1,S2\nMultiplier:,1,1,1\n" + body(DAILY),
    "joined": DAILY[:70].to_csv() + DAILY[60:].to_csv(),
    "live_quote": DAILY.to_csv() + "15:59,1,2,3\n",
    "metastock": "<TICKER>,<DTYYYYMMDD>,<CLOSE>\n"
    + LONG.iloc[:, [1, 0, 2]].to_csv(index=False, header=False, date_format="%Y%m%d"),
    "long": LONG.to_csv(index=False),
    "split_rows": pd.concat([DAILY[["S0"]], DAILY[["S1", "S2"]]]),
    "merged_fields": ",Open,,,Close,,\n,S0,S1,S2,S0,S1,S2\n"
    + body(pd.concat([2 + DAILY, DAILY], axis=1)),
}


@pytest.mark.parametrize("form", DAILY_FORMS)
def test_a_daily_layout_gives_the_clean_market(save, form):
    market = calibrate(prices=save(DAILY_FORMS[form]))
    assert market["names"] == list(DAILY)
    assert market["dates"] == ["2021-01-05", "2021-06-18"]
    assert_allclose(market["excess_return"], mean_of(DAILY), atol=1e-12)


@pytest.mark.parametrize(
    "form", ["%Y.%m", "%Y年%m月", "%b %Y", "%m.%Y", "%Y,%m", "%Y,%b", "shiller"]
)
def test_a_monthly_layout_gives_the_clean_market(save, form):
    text = MONTHLY.to_csv(date_format="%Y.%m" if form == "shiller" else form).replace('"', "")
    text = text.replace("Date", "Year,Month") if "," in form else text
    market = calibrate(prices=save(text.replace(".10,", ".1,") if form == "shiller" else text))
    assert_allclose(market["excess_return"], mean_of(MONTHLY, 12), atol=1e-12)


def test_each_name_may_have_its_own_dates(save):
    assert_allclose(calibrate(prices=save(pairs()))["excess_return"], mean_of(DAILY[:-1]))


@pytest.mark.parametrize("columns", [[0, 1, 2, 3, 4], [3, 0, 2, 1], [4, 3, 1, 2, 0]])
def test_one_securitys_fields_give_its_close(save, columns):
    market = calibrate(prices=save(bars(DAILY.S0).iloc[:, columns]))
    assert market["names"] == ["data"]
    assert_allclose(market["excess_return"], mean_of(DAILY.S0))


def scaled(rows, factor):
    prices = DAILY.copy()
    prices.iloc[rows, 1] *= factor
    return prices


FAULTS = {
    "volume": (DAILY.assign(V=bars(DAILY.S0).Hacim), '"V" swings like a traded volume'),
    "two_bars": (bars(DAILY.S0).join(bars(DAILY.S1, 2), rsuffix="2"), "fields of one security"),
    "adjusted": (bars(DAILY.S0).assign(Z=0.8 * DAILY.S0), "fields of one security"),
    "range": (bars(DAILY.S0).iloc[:, 1:4], "fields of one security"),
    "quotes": (DAILY.assign(Brief=DAILY.S0 + 0.02), "fields of one security"),
    "market_value": (DAILY.assign(Wert=1234567 * DAILY.S0), "fields of one security"),
    "few_bars": (bars(DAILY.S0).iloc[:12, :4], "fields of one security"),
    "transposed": (DAILY.T, "transpose"),
    "seven_for_three": (scaled(slice(50, None), 3 / 7), "split of 7 to 3"),
    "spike": (scaled(50, 0.1), 'line 52: "S1" goes to 0.1'),
    "pence": (scaled(slice(50, 53), 100), 'line 52: "S1" goes to'),
    "last_cell": (scaled(-1, 100), '"S1 2021-06-18"'),
    "three_for_two": (scaled(slice(50, None), 2 / 3), "split of 3 to 2"),
    "reverse": (scaled(slice(50, None), 10), 'splits: {"S1 2021-03-15": 0.1}'),
    "intraday": (walk(dates=pd.date_range("2021-01-04", periods=60, freq="60min")), "intraday"),
    "suffixes": (DAILY.assign(V="1.2M"), "`ignore`"),
    "long_fields": (LONG.assign(Menge=7.5).to_csv(index=False), "choose one with `field`"),
}


@pytest.mark.parametrize("fault", FAULTS)
def test_a_fault_is_named(save, fault):
    content, words = FAULTS[fault]
    assert words in run(2, prices=save(content)).stderr


def test_assets_that_start_level_and_move_together_are_no_fields(save):
    for seed in range(30):
        prices = walk(rows=[15, 30, 200][seed % 3], names=[2, 8, 40][seed // 10], seed=seed)
        twins = prices.pow(0.3).mul(prices.S0**0.7, axis=0)
        assert calibrate(prices=save(twins))["names"] == list(prices)


@pytest.mark.parametrize(
    ("content", "keys"),
    [
        (LONG.assign(Menge=7.5).to_csv(index=False), {"field": "Kurs"}),
        (
            LONG.replace({"S0": 1, "S1": 2, "S2": 3}).to_csv(index=False),
            {"name_column": "Wertpapier"},
        ),
        (DAILY.assign(V=bars(DAILY.S0).Hacim), {"ignore": "V"}),
        (
            DAILY.assign(Seen="2024-01-01")
            .reset_index()
            .iloc[:, [4, 0, 1, 2, 3]]
            .rename(columns={"Date": "Am"})
            .to_csv(index=False),
            {"date_column": "Am"},
        ),
        (",S0,S1,S2\n,1.5,2.5,3.5\n" + body(DAILY), {"header_line": 1}),
        (scaled(slice(50, None), 0.4), {"splits": {"S1 2021-03-15": 2.5}}),
    ],
    ids=["field", "name_column", "ignore", "date_column", "header_line", "splits"],
)
def test_a_key_settles_what_is_refused(save, tmp_path, content, keys):
    refusal(write_job(tmp_path, {"prices": save(content).name}))
    market = solve(write_job(tmp_path, {"prices": "data.csv", **keys}))
    assert_allclose(market["excess_return"], mean_of(DAILY), atol=1e-12)


def test_one_real_move_leaves_the_guard_on(save, tmp_path):
    prices = scaled(slice(50, None), 0.2)
    job = write_job(tmp_path, {"prices": save(prices).name, "real_moves": ["S1 2021-03-15"]})
    assert_allclose(solve(job)["excess_return"], mean_of(prices), atol=1e-12)
    prices.iloc[90:, 2] /= 4
    save(prices)
    assert '"S2" moves' in refusal(job)


def test_percent_is_refused_and_accents_match(save, tmp_path):
    assert "unit: percent" in run(2, returns=save((5 * DAILY.pct_change()).round(2))).stderr
    save(DAILY.rename(columns={"S0": "Socie\u0301te\u0301"}))
    history = {"prices": "data.csv", "assets": ["Soci\u00e9t\u00e9", "S1"]}
    assert "percent" in refusal(write_job(tmp_path, history, {"excess_return": [5, 3]}))
    costs = {"proportional": 0.001, "holdings": "held.csv"}
    job = write_job(tmp_path, history, {"excess_return": [0.05, 0.03]}, costs=costs)
    held = "name,ticker,weight,notes\nBeta Ltd,S1,{}\nAlpha SA,Socie\u0301te\u0301,{},core\n"
    (tmp_path / "held.csv").write_text(held.format(47, 42))
    assert "they sum to 89" in refusal(job)
    (tmp_path / "held.csv").write_text(held.format(0.47, 0.42))
    costate("check", job)
    assert_allclose(solve(job)["excess_return"], [0.05, 0.03])


@pytest.mark.parametrize("kind", ["prices", "returns"])
def test_stocks_with_crypto_keep_the_weekends_moves(save, kind):
    prices = walk(dates=pd.date_range("2021-01-04", periods=733))
    prices.loc[prices.index.dayofweek > 4, ["S0", "S1"]] = np.nan
    returns = prices.apply(lambda column: column.dropna().pct_change())[1:]
    market = calibrate(**{kind: save(prices if kind == "prices" else returns)})
    assert_allclose(market["excess_return"], mean_of(prices), atol=1e-12)


def test_the_density_of_the_shared_dates_gives_the_year(save):
    prices = walk(rows=2610)
    truth = 261 * prices.pct_change().var()
    prices = prices.mask(np.random.default_rng(1).random(prices.shape) < 0.08)
    market = calibrate(prices=save(prices), estimator="sample")
    assert market["window"] == len(prices.dropna()) - 1
    assert_allclose(np.diag(market["covariance"]), truth, rtol=0.06)


def test_stray_cells_of_many_names_cost_neither_dates_nor_correlation(save):
    prices = walk(rows=500, names=200)
    clean = calibrate(prices=save(prices), estimator="sample")
    holes = np.random.default_rng(2).random(prices.shape) < 0.02
    holes[0] = False
    market = calibrate(prices=save(prices.mask(holes)), estimator="sample")
    assert market["window"] > 485
    assert market["covariance"].mean() == pytest.approx(clean["covariance"].mean(), rel=0.015)
    assert np.trace(market["covariance"]) == pytest.approx(np.trace(clean["covariance"]), rel=0.015)


@pytest.mark.parametrize("keys", [{}, {"window": 40}, {"first_date": "2021-03"}])
def test_the_resolved_job_gives_the_same_market(save, tmp_path, keys):
    prices = walk(rows=200, names=25).mask(np.random.default_rng(3).random((200, 25)) < 0.02)
    prices.iloc[:20, 0] = prices.iloc[170:, 1] = np.nan
    job = write_job(tmp_path, {"prices": save(prices).name, **keys})
    (tmp_path / "resolved.yaml").write_text(costate("check", job).stdout)
    first, again = solve(job), solve(tmp_path / "resolved.yaml")
    assert np.array_equal(first["covariance"], again["covariance"])
    assert f"{first['first_date']} to {first['last_date']}" in again["summary"]
