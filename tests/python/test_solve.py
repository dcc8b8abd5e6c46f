"""`solve` and `backtest` against the command line, on frames as users have them."""

import datetime
import os
import signal
import tempfile
import warnings
from decimal import Decimal

import h5py
import numpy as np
import pandas as pd
import pytest
import yaml
from costate_analysis import (
    EngineError,
    JobError,
    JobWarning,
    ResultError,
    ResultWarning,
    backtest,
    engine,
    solve,
)
from support import ROOT, costate

pytestmark = pytest.mark.filterwarnings("error::costate_analysis.ResultWarning")

INVESTOR = {"risk_aversion": 4, "horizon": 2}
QUICK = {"investor": INVESTOR, "states": {"count": 1, "today": True}, "outcomes": False}
NAMES = ["stocks", "bonds", "gold"]
MEANS = pd.Series([0.05, 0.01, 0.1 / 7], NAMES)
RISK = pd.DataFrame([[0.04, 1e-3, 0], [1e-3, 0.01, 2e-3], [0, 2e-3, 0.1 / 3]], NAMES, NAMES)
GIVEN = {**QUICK, "market": {"excess_return": MEANS, "covariance": RISK}}
LONG = {
    "market": {"generate": {"kind": "lko", "assets": 4}},
    "investor": INVESTOR,
    "states": {"count": 1000},
    "policy": {"exact": True},
    "harvest": {"paths": 12288, "steps": 16},
}


@pytest.fixture(autouse=True)
def scratch(tmp_path, monkeypatch):
    folder = tmp_path / "scratch"
    folder.mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(folder))
    return folder


def make_prices(days, names=NAMES):
    moves = np.random.default_rng(1).normal(5e-4, 0.01, (days, len(names)))
    dates = pd.bdate_range("2015-01-05", periods=days)
    return pd.DataFrame(100 * np.cumprod(1 + moves, axis=0), dates, names)


def from_history(**history):
    return {**QUICK, "market": {"history": history}}


def by_command(folder, job, command="run"):
    (folder / "job.yaml").write_text(yaml.safe_dump(job))
    costate(command, folder / "job.yaml", "-o", folder / "out.h5", "--force")
    return folder / "out.h5"


def assert_same_bits(path, other):
    def compare(name, member):
        if isinstance(member, h5py.Dataset):
            np.testing.assert_array_equal(member[()], second[name][()], name)

    with h5py.File(path, locking=False) as first, h5py.File(other, locking=False) as second:
        assert len(first) > 1 and set(first) == set(second)
        first.visititems(compare)


def test_today_is_mertons_portfolio_whatever_the_order_of_labels():
    market = {"excess_return": MEANS, "covariance": RISK.iloc[::-1, [1, 0, 2]]}
    today = solve({**QUICK, "market": market}).today
    assert list(today.index) == NAMES
    assert today.to_numpy() == pytest.approx(np.linalg.solve(RISK, MEANS) / 4, abs=1e-12)


@pytest.mark.parametrize(("days", "ranks"), [(300, 1), (1200, 2)])
def test_a_frame_with_gaps_gives_the_bits_of_its_file(tmp_path, days, ranks):
    prices = make_prices(days)
    prices.iloc[:9, 0] = prices.iloc[50, 1] = prices.iloc[70, 2] = np.nan
    prices.to_csv(tmp_path / "prices.csv")
    expected = by_command(tmp_path, from_history(prices="prices.csv"))
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", JobWarning)
        result = solve(from_history(prices=prices), ranks=ranks)
    assert result.attrs["ranks"] == ranks
    assert_same_bits(result.path, expected)


def as_yfinance(prices):
    fields = {"Close": prices, "High": prices * 1.01, "Volume": (prices * 1e3).astype(int)}
    return pd.concat(fields, axis=1, names=["Price", "Ticker"]).rename_axis("Date")


def as_long(prices):
    return prices.rename_axis(index="date", columns="ticker").stack().rename("close")


FORMS = {
    "tokyo": lambda p: p.tz_localize("Asia/Tokyo"),
    "closing_times": lambda p: p.shift(freq="23h").tz_localize("America/New_York"),
    "yfinance": as_yfinance,
    "by_ticker": lambda p: as_yfinance(p).swaplevel(axis=1),
    "periods": lambda p: p.to_period("D"),
    "dates": lambda p: p.set_axis(p.index.date),
    "text_dates": lambda p: p.set_axis(p.index.strftime("%Y-%m-%d")),
    "date_column": lambda p: p.rename_axis("Date").reset_index(),
    "newest_first": lambda p: p[::-1],
    "nullable": lambda p: p.astype("Float64"),
    "objects": lambda p: p.astype(object),
    "long": as_long,
    "stacked": lambda p: p.stack(),
    "series_by_name": lambda p: dict(p.items()),
    "long_columns": lambda p: as_long(p).reset_index(),
}


@pytest.fixture(scope="module", params=[200, 900], ids=["decimals", "bits"])
def plain(request):
    prices = make_prices(request.param)
    return prices, solve(from_history(prices=prices)).today


@pytest.mark.parametrize("form", FORMS)
def test_every_form_of_a_frame_gives_the_same_weights(plain, form):
    prices, expected = plain
    result = solve(from_history(prices=FORMS[form](prices)))
    pd.testing.assert_series_equal(result.today, expected, check_exact=True)
    assert result.attributes("calibration")["last_date"] == str(prices.index[-1].date())


@pytest.mark.parametrize(
    "names",
    [
        [10001, 7203, 14593],
        ["0700", "ON", "NA"],
        ["OPEN", "LOW", "DAY"],
        ['a,"b"', " x;y ", "e\u0301: #1"],
        [0, 1, 2],
        pd.Index([("x", 1), ("y", 2), ("z", 3)], tupleize_cols=False),
    ],
)
def test_odd_labels_come_back_as_they_were(plain, names):
    prices, expected = plain
    job = from_history(prices=prices.set_axis(names, axis=1))
    result = solve({**job, "constraints": {"max_weight": pd.Series(50, names[::-1])}})
    assert result.today.index.tolist() == list(names) == result.policy.assets.tolist()
    assert result.today.to_numpy() == pytest.approx(expected.to_numpy(), abs=1e-12)


def test_pandas_own_numbers_are_names_where_the_job_has_such_names():
    caps = {"constraints": {"max_weight": pd.Series([-5.0, -6.0, -7.0])}}
    shuffled = solve({**caps, **from_history(prices=make_prices(300, [2, 0, 1]))}).today
    assert shuffled.to_dict() == pytest.approx({0: -5, 1: -6, 2: -7})
    named = solve({**caps, **from_history(prices=make_prices(300))}).today
    assert named.tolist() == pytest.approx([-5, -6, -7])


def test_numbers_in_a_long_frame_or_a_list_of_assets_come_back_as_numbers():
    prices = as_long(make_prices(300, [10001, 7203, 5]))
    assert solve(from_history(prices=prices)).today.index.tolist() == [10001, 7203, 5]
    chosen = from_history(prices=prices.reset_index(), assets=pd.Series([5, 10001], [8, 3]))
    assert solve(chosen).today.index.tolist() == [5, 10001]


@pytest.mark.parametrize(
    "form",
    [lambda data: data, np.asarray, lambda data: data.to_numpy().tolist()],
    ids=["frames", "arrays", "lists"],
)
def test_large_data_keeps_every_bit(form):
    random = np.random.default_rng(2)
    names = [1000 + 7 * i for i in range(60)]
    risk = pd.DataFrame(random.normal(0, 0.2, (200, 60)), columns=names).cov()
    risk = (risk + risk.T) / 2
    means = pd.Series(random.normal(0, 0.02, 60), names)
    result = solve({**QUICK, "market": {"excess_return": form(means), "covariance": form(risk)}})
    np.testing.assert_array_equal(result.read("market/covariance"), risk)
    np.testing.assert_array_equal(result.read("market/excess_return"), means)


def test_returns_in_an_array_and_numpys_scalars():
    returns = make_prices(900).pct_change().to_numpy()[1:]
    job = from_history(returns=returns, periods_per_year=np.int64(252), estimator=np.str_("sample"))
    job["investor"] = {"risk_aversion": np.float32(4), "horizon": Decimal(2), "wealth": None}
    job["constraints"] = {"long_only": np.False_}
    expected = np.linalg.solve(np.cov(returns.T, ddof=0), returns.mean(axis=0)) / 4
    assert solve(job).today.to_numpy() == pytest.approx(expected, rel=1e-9)


def test_tables_under_other_keys():
    states = pd.DataFrame({"horizon": [1, 2], "wealth": [0.1 + 0.2, 3]}, index=[7, 9])
    limits = pd.DataFrame({"max": [0.1], "gold": [1.0], "bonds": [np.nan]}, index=["metal"])
    groups = {"file": pd.Series(["real", "paper", "paper"], NAMES[::-1]), "max": {"paper": 0.3}}
    result = solve({**GIVEN, "states": states, "constraints": {"groups": groups, "linear": limits}})
    np.testing.assert_array_equal(result.read("states/wealth"), states["wealth"])
    assert [result.today[:2].sum(), result.today["gold"]] == pytest.approx([0.3, 0.1])


def test_predictors_a_rate_and_dates(tmp_path):
    prices = make_prices(900)
    random = np.random.default_rng(3)
    signal = pd.Series(random.normal(size=900), prices.index).ewm(halflife=20).mean().rename("dp")
    rate = pd.Series(np.linspace(0.01, 0.02, 900), prices.index, name="bill")
    for name, data in {"prices": prices, "signal": signal, "rate": rate}.items():
        data.to_csv(tmp_path / f"{name}.csv")
    files = {"predictors": {"file": "signal.csv", "columns": ["dp"]}, "rate": {"file": "rate.csv"}}
    first = datetime.date(2015, 6, 1)
    written = from_history(prices="prices.csv", first_date=str(first), **files)
    frames = {"prices": prices, "predictors": {"file": signal, "lag": 0}, "rate": rate}
    held = from_history(first_date=pd.Timestamp(first), **frames)
    result = solve({**held, "certificate": False})
    assert_same_bits(result.path, by_command(tmp_path, {**written, "certificate": False}))


def test_files_are_found_from_the_job_file_or_else_the_working_directory(tmp_path, monkeypatch):
    prices = make_prices(300)
    prices.to_csv(tmp_path / "prices.csv")
    job = from_history(prices="prices.csv")
    expected = by_command(tmp_path, job)
    for result in (
        solve(tmp_path / "job.yaml"),
        solve(str(tmp_path / "job.yaml"), {"market.history.prices": prices}),
        solve(from_history(prices=tmp_path / "prices.csv")),
    ):
        assert_same_bits(result.path, expected)
    monkeypatch.chdir(tmp_path)
    result = solve(job, ranks=2)
    assert_same_bits(result.path, expected)


def test_a_backtest_gives_the_command_lines_bits(tmp_path):
    folder = ROOT / "jobs/backtest"
    prices = pd.read_csv(folder / "prices.csv.gz", index_col=0, float_precision="round_trip")
    job = {
        "market": {"history": {"prices": str(folder / "prices.csv.gz")}},
        "backtest": {"rebalance": 4, "window": [104, 156], "resamples": 100},
    }
    changes = {"market.history.prices": prices, "backtest.window": np.array([104, 156])}
    with pytest.warns(JobWarning, match="52 periods a year"):
        result = backtest(job, changes)
    assert_same_bits(result.path, by_command(tmp_path, job, "backtest"))
    assert result["backtest"].indexes["date"][-1] == prices.index[-1]
    assert f"to {prices.index[-1]}," in result._repr_html_()
    with pytest.raises(ResultError, match="a backtest result does not have"):
        _ = result.policy


def spoilt(days, value):
    prices = make_prices(days).astype(type(value) if isinstance(value, float) else object)
    prices.loc["2015-02-03", "bonds"] = value
    return from_history(prices=prices)


@pytest.mark.parametrize(
    ("job", "key", "words"),
    [
        ({**GIVEN, "investor": {**INVESTOR, "horizon": -1}}, "investor.horizon", "above 0"),
        ({**GIVEN, "harvest": {"pahts": 8}}, "harvest.pahts", "paths"),
        ({**GIVEN, "seed": object()}, "seed", "cannot hold a object"),
        (
            {**GIVEN, "costs": {"holdings": MEANS.iloc[[0, 0]]}},
            "costs.holdings",
            "stocks is repeated",
        ),
        ({**GIVEN, "costs": {"impact": MEANS.shift()}}, "costs.impact", "at stocks is missing"),
        ({**GIVEN, "costs": {"impact": {"tin": 1}}}, "costs.impact", "tin"),
        (from_history(prices=pd.DataFrame()), "market.history.prices", "shape"),
        (spoilt(90, -2.5), "market.history.prices", 'row 2015-02-03, column bonds: "-2.5"'),
        (spoilt(900, -2.5), "market.history.prices", 'row 2015-02-03, column bonds: "-2.5"'),
        (spoilt(900, np.inf), "market.history.prices", 'column bonds: "inf"'),
        (spoilt(90, "halt"), "market.history.prices", 'column bonds: "halt"'),
    ],
)
def test_errors_name_the_key_and_the_frame(scratch, job, key, words):
    with pytest.raises(JobError) as caught:
        solve(job)
    message = str(caught.value)
    assert caught.value.key == key and message.startswith(f"{key}: ") and words in message
    assert str(scratch) not in message and ".csv" not in message
    assert not list(scratch.iterdir())


def test_an_error_in_a_change_or_under_mpirun_is_as_plain():
    with pytest.raises(JobError) as caught:
        solve(GIVEN, {"investor.horizon": -1}, ranks=2)
    assert str(caught.value) == "investor.horizon: must be above 0, not -1"


def test_notes_and_flags_are_warnings():
    prices = make_prices(300)
    prices.iloc[5] = np.nan
    with pytest.warns(JobWarning, match="the frame `prices`: 1 date"):
        solve(from_history(prices=prices))
    tight = {"paths": 64, "max_paths": 64, "tolerance": 1e-12}
    with pytest.warns(ResultWarning, match="missing the tolerance"):
        solve({**QUICK, "market": LONG["market"], "harvest": tight, "certificate": False})


def test_an_output_is_kept_and_guarded_and_a_temporary_one_goes(tmp_path, scratch):
    result = solve(GIVEN)
    result.save(tmp_path / "kept.h5")
    assert "stocks" in result.summary() and str(scratch) not in result.summary()
    today = result.today
    del result
    assert not list(scratch.iterdir())
    same = solve(GIVEN, output=tmp_path / "kept.h5")
    assert same.today.equals(today)
    bolder = {"investor.risk_aversion": 2}
    with pytest.raises(JobError, match=r"another job.*force=True"):
        solve(GIVEN, bolder, output=tmp_path / "kept.h5")
    assert (
        solve(GIVEN, bolder, output=tmp_path / "kept.h5", force=True).today.iloc[0] > today.iloc[0]
    )
    with pytest.raises(ResultError, match="replaced"):
        _ = same.policy


@pytest.mark.parametrize("ranks", [1, 2])
def test_ctrl_c_stops_and_the_same_call_resumes(tmp_path, scratch, capsys, ranks):
    def interrupt(stage, done, total):
        if 0 < done < total:
            os.kill(os.getpid(), signal.SIGINT)

    with pytest.raises(KeyboardInterrupt):
        solve(LONG, ranks=ranks, progress=interrupt)
    assert "the same call resumes" in capsys.readouterr().err
    (stopped,) = scratch.glob("costate-stopped-*/result.h5")
    with h5py.File(stopped) as file:
        run_id, statuses = file["timing"].attrs["run_id"], file["states/status"][()]
    assert set(statuses) == {-1, 0}
    result = solve(LONG)
    assert result.attributes("timing")["run_id"] == run_id and not stopped.exists()
    if ranks == 1:
        assert_same_bits(result.path, by_command(tmp_path, LONG))


def test_a_missing_program_is_explained(monkeypatch, tmp_path):
    program = os.environ["COSTATE_PROGRAM"]
    monkeypatch.delenv("COSTATE_PROGRAM")
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.setattr("sys.executable", str(tmp_path / "python"))
    with pytest.raises(EngineError, match="pip install"):
        solve(GIVEN)
    (tmp_path / "costate").symlink_to(program)
    assert solve(GIVEN).complete and engine.library().endswith("libcostate.so")
    with pytest.raises(EngineError, match="openmpi-bin"):
        solve(GIVEN, ranks=2)
