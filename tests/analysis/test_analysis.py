"""Results in Python: plain readers, open_result, frames, CSV, actors and the documented layout."""

import csv
import re
import shutil
import warnings

import h5py
import numpy as np
import pandas as pd
import pytest
import xarray as xr
from analysis_support import BASE, NAMES, made, run_job, write_prices
from costate_analysis import (
    Result,
    ResultError,
    ResultWarning,
    cli,
    errors,
    export_backtest,
    import_actor,
    open_result,
    state_frame,
    weight_frame,
)
from support import ROOT, launch

MANUAL = "".join((ROOT / f"docs/{p}.md").read_text("utf-8") for p in ("results", "certificate"))
PORTFOLIOS = ["exact", "harvest", "train", "barrier", "costs", "full", "names"]
KINDS = [*PORTFOLIOS, "diffusion", "backtest"]


def members(file):
    found = []
    file.visititems(lambda _, member: found.append(member))
    return found


def arrays(file):
    datasets = [member for member in members(file) if isinstance(member, h5py.Dataset)]
    return [dataset for dataset in datasets if not h5py.h5ds.is_scale(dataset.id)]


@pytest.mark.parametrize("kind", KINDS)
def test_every_reader_sees_the_same_arrays(kind):
    assert "DATASET" in launch("h5dump", made(kind)).stdout
    with h5py.File(made(kind)) as file, Result(made(kind)) as result:
        plain = {name: xr.load_dataset(made(kind), group=name) for name in result.groups}
        assert arrays(file)
        for dataset in arrays(file):
            group, _, name = dataset.name[1:].rpartition("/")
            ours, theirs = result[dataset.name[1:]], plain[group][name]
            assert ours.dims == theirs.dims
            assert len(set(ours.dims)) == ours.ndim
            np.testing.assert_array_equal(ours, dataset[()])
            np.testing.assert_array_equal(theirs, dataset[()])


@pytest.mark.skipif(not hasattr(xr, "open_datatree"), reason="this xarray has no trees")
@pytest.mark.parametrize("engine", ["netcdf4", "h5netcdf"])
@pytest.mark.parametrize("kind", KINDS)
def test_a_result_opens_as_a_tree(kind, engine):
    with xr.open_datatree(made(kind), engine=engine) as tree, h5py.File(made(kind)) as file:
        for dataset in arrays(file):
            np.testing.assert_array_equal(tree[dataset.name], dataset[()])


@pytest.mark.parametrize("kind", PORTFOLIOS)
def test_the_manual_names_every_dataset_and_attribute(kind):
    documented = set(re.findall(r"\w+", " ".join(re.findall(r"`([^`\n]+)`", MANUAL))))
    with h5py.File(made(kind)) as file:
        names = {dataset.name.rpartition("/")[2] for dataset in arrays(file)}
        names |= {key for node in [file, *members(file)] for key in node.attrs}
    names = {name.removesuffix("_se") for name in names - documented}  # "and their `_se`"
    assert {n for n in names if n.islower() and not n.startswith("_")} - documented == set()


@pytest.mark.parametrize("kind", ["exact", "full", "names", "critic"])
def test_the_manuals_decoder_gets_our_weights(kind):
    example = {}
    exec(re.search(r"```python\n(.*?)```", MANUAL, re.S)[1], example)
    with h5py.File(made(kind)) as file:
        for state, weights in enumerate(file["decoded/weights"]):
            np.testing.assert_allclose(example["decode"](made(kind), state), weights, atol=2e-6)


def test_arrays_are_labelled_and_read_when_used():
    with open_result(made("exact")) as result:
        zeta = result["adjoints/zeta"]
        picked = zeta.sel(state=[7, 2], costate="wealth", brownian="factor_1").values
        assert list(result.frame("decoded/weights")) == ["state", "asset", "weights"]
    with h5py.File(made("exact")) as file:
        np.testing.assert_array_equal(picked, file["adjoints/zeta"][:, 0, 4][[7, 2]])
    with pytest.raises(ValueError, match="closed"):
        zeta.load()


@pytest.mark.parametrize("kind", ["full", "barrier"])
def test_frames_hold_the_best_decision_and_its_parts(kind):
    with Result(made(kind)) as result, h5py.File(made(kind)) as file:
        frame = weight_frame(result)
        best, qp = ("improved/decoded",) * 2 if kind == "full" else ("decoded", "qp")
        np.testing.assert_array_equal(frame["weight"], file[f"{best}/weights"][()].ravel())
        whole = frame[["myopic", "hedging", "shift"]].sum(axis=1)
        np.testing.assert_allclose(whole, file[f"{qp}/weights"][()].ravel(), atol=1e-15)


def test_errors_are_measured_or_nan():
    with Result(made("exact")) as exact, Result(made("barrier")) as trained:
        gaps = abs(exact["decoded/weights"] - exact["closed_form/weights"]).max("asset").values
        found = errors(exact)
        assert found.loc["total"].tolist() == pytest.approx([np.sqrt(np.mean(gaps**2)), gaps.max()])
        assert found.loc["actor", "typical"] == 0
        assert errors(trained)["typical"].isna().tolist() == [False, True, True, True]


def test_a_good_result_opens_quietly_and_a_faulty_one_says_why(tmp_path):
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        open_result(made("exact")).close()
    path = shutil.copy(made("exact"), tmp_path)
    with h5py.File(path, "r+") as file:
        file["states/status"][:4] = [-1, 2, 4, 4]
        file.attrs["complete"] = 0
    with pytest.warns(ResultWarning, match="unfinished.*1 of 12.*failed.*2 of 12.*heavy"):
        result = open_result(path)
    missing = weight_frame(result).groupby("state")["weight"].count() == 0
    assert missing.tolist() == [True, True] + [False] * 10
    assert state_frame(result)["status"][1] == "bad_curvature"


def test_csv_keeps_every_bit_and_names_stay_text(tmp_path):
    cli.export([str(made("names")), "-o", str(tmp_path / "w.csv"), "--standard-errors"])
    with (tmp_path / "w.csv").open(encoding="utf-8") as file:
        header = next(csv.reader(file))
    assert header[6:12] == [NAMES[0], "'=1+1", NAMES[2], "_wealth", "wealth_weight", "'@東京"]
    assert not any(cell.startswith(("=", "@")) for cell in header)
    table = pd.read_csv(tmp_path / "w.csv", float_precision="round_trip")
    with h5py.File(made("names")) as file:
        np.testing.assert_array_equal(table.iloc[:, 6:12], file["decoded/weights"])
        np.testing.assert_array_equal(table["wealth"], file["states/wealth"])


def test_commands_refuse_bad_input_and_lose_nothing(tmp_path, capsys):
    good = shutil.copy(made("exact"), tmp_path)
    (tmp_path / "cut.h5").write_bytes(made("exact").read_bytes()[:9000])
    (tmp_path / "mine.csv").write_text("mine")
    h5py.File(tmp_path / "foreign.h5", "w").close()
    for command, words, message in [
        (cli.report, [tmp_path / "none.h5"], "No such file"),
        (cli.report, [tmp_path / "cut.h5"], "truncated"),
        (cli.report, [tmp_path / "foreign.h5"], "not a result"),
        (cli.report, [good, "-o", good], "must end in .html"),
        (cli.export, [good, "-o", good, "--force"], "is an HDF5 file"),
        (cli.export, [good, "-o", tmp_path / "mine.csv"], "exists"),
        (cli.export, [made("harvest")], "costate decode"),
    ]:
        with pytest.raises(SystemExit, match="2"):
            command(list(map(str, words)))
        assert message in capsys.readouterr().err
    assert (tmp_path / "mine.csv").read_text() == "mine"
    assert (tmp_path / "exact.h5").read_bytes() == made("exact").read_bytes()


def state_dict():
    """Sorted as text, so that layer 10 comes before layer 2."""
    random = np.random.default_rng(0)
    shapes = {"net.0": (6, 3), "net.10": (4, 6), "net.2": (6, 6)}
    weights = {f"{name}.weight": 0.3 * random.normal(size=s) for name, s in shapes.items()}
    return weights | {f"{name}.bias": 0.1 * random.normal(size=s[0]) for name, s in shapes.items()}


def test_the_engine_runs_an_imported_actor_by_name(tmp_path):
    net, assets = state_dict(), [f"asset_{i}" for i in (4, 3, 2, 1)]
    actor = tmp_path / "actor.h5"
    import_actor(net, actor, activation="tanh", chart="identity", horizon=2, assets=assets)
    assert xr.load_dataset(actor, group="actor/layer_0")["weight"].dims == ("output", "input")
    path = run_job("run", {**BASE, "policy": {"file": str(actor)}}, tmp_path / "out.h5")
    with Result(path) as result:
        states = state_frame(result)
        x = np.column_stack([states["wealth"], states["factor_1"], states["horizon"] / 2])
        for layer in ("net.0", "net.2"):
            x = np.tanh(x @ net[f"{layer}.weight"].T + net[f"{layer}.bias"])
        expected = x @ net["net.10.weight"].T + net["net.10.bias"]
        np.testing.assert_allclose(
            result["reference/weights"].sel(asset=assets), expected, atol=1e-5
        )


@pytest.mark.parametrize(
    ("change", "options", "message"),
    [
        ({"norm.running_mean": np.ones(6)}, {}, "norm.running_mean"),
        ({"net.0.weight": np.ones((3, 6))}, {}, "outputs x inputs"),
        ({"net.2.weight": np.ones((6, 5))}, {}, "takes 5 inputs"),
        ({"net.2.bias": np.full(6, 1e300)}, {}, "finite float32"),
        ({}, {"activation": "relu"}, "leaky_relu, silu, tanh"),
        ({}, {"assets": ["a"]}, "1 asset names"),
    ],
)
def test_a_bad_state_dict_is_refused(tmp_path, change, options, message):
    settings = {"activation": "tanh", "chart": "identity", "horizon": 1, **options}
    with pytest.raises(ResultError, match=message):
        import_actor(state_dict() | change, tmp_path / "actor.h5", **settings)
    assert not list(tmp_path.iterdir())


def test_a_backtests_export_never_replaces_its_inputs(tmp_path):
    write_prices(tmp_path / "prices.csv")
    for name, assets in (("few.csv", "AB"), ("more.csv", "ABC")):
        rows = [f"{year},{asset}\n" for year in (2015, 2016, 2017) for asset in assets]
        (tmp_path / name).write_text("".join(["year,asset\n", *rows]))
    rules = {"window": 300, "resamples": 20, "membership": ["few.csv", "more.csv"]}
    job = {"market": {"history": {"prices": "prices.csv"}}, "backtest": rules}
    with Result(run_job("backtest", job, tmp_path / "out.h5")) as result:
        for path in (tmp_path / "prices.csv", tmp_path / "more.csv"):
            before = path.read_bytes()
            with pytest.raises(ResultError, match="is an input"):
                export_backtest(result, path, force=True)
            assert path.read_bytes() == before
