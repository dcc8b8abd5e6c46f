"""Result and actor files that the first release wrote open, whole, in this build."""

import shutil
from pathlib import Path

import h5py
import numpy as np
import pandas as pd
import pytest
from costate_analysis import Result, export_csv, write_report
from numpy.testing import assert_allclose, assert_array_equal
from support import BUILD, costate, launch

HERE = Path(__file__).parent
WITH_ACTOR = ["improved", "from_actor", "from_imported", "barrier", "anchored", "feedback"]
WITH_ACTOR += ["radial", "history"]
DECODED = [*WITH_ACTOR, "closed_form", "merton", "costs", "decoded_again"]
BACKTESTS = ["backtest", "backtest_sweep", "backtest_harvested"]
SAMPLED = ["diffusion_exact", "diffusion_guidance", "diffusion_trained"]
PARTIAL = ["train_alone", "harvest_alone", "diffusion_train_alone", "diffusion_harvest_alone"]
RESULTS = [*DECODED, *BACKTESTS, *SAMPLED, *PARTIAL]

# Another processor rounds float32 networks and normals otherwise.
ROUNDING = {"rtol": 1e-4, "atol": 1e-5}


@pytest.fixture(scope="module")
def old(tmp_path_factory):
    folder = tmp_path_factory.mktemp("released")
    launch("tar", "-xf", HERE / "format_1.tar.xz", "-C", folder)
    assert {path.stem for path in folder.iterdir()} == {*RESULTS, "imported"}
    shutil.copytree(HERE / "jobs", folder, dirs_exist_ok=True)
    return folder


def datasets(path):
    found = {}

    def keep(name, item):
        if isinstance(item, h5py.Dataset):
            found[name] = item[()]

    with h5py.File(path) as file:
        file.visititems(keep)
    return found


def best(stored, name):
    return stored.get(f"improved/{name}", stored[name])


@pytest.mark.parametrize("name", RESULTS)
def test_show_prints_the_stored_figures(old, name):
    stored, shown = datasets(old / f"{name}.h5"), costate("show", old / f"{name}.h5").stdout
    if name in DECODED:
        assert f"{best(stored, 'decoded/weights')[0].max():.2%}" in shown
    elif name in BACKTESTS:
        assert "Backtest of 3 names" in shown
        assert shown.count("equal_weight") == 2 * len(stored["backtest/status"])
    elif name.startswith("diffusion"):
        assert "-1.93376" in shown
    else:
        assert "3 assets and 1 factor" in shown
    assert "unfinished" not in shown


@pytest.mark.parametrize("name", DECODED)
def test_decoding_again_gives_the_stored_datasets(old, name, tmp_path):
    costate("decode", old / f"{name}.h5", "-o", tmp_path / "new.h5")
    stored, new = datasets(old / f"{name}.h5"), datasets(tmp_path / "new.h5")
    # /improved keeps no adjoints, so it cannot be decoded again.
    kept = ("market", "constraints", "costs", "states", "adjoints", "actor", "decoded")
    for key in (key for key in stored if key.startswith(kept)):
        if stored[key].dtype.kind == "f":
            assert_allclose(new[key], stored[key], rtol=1e-7, atol=1e-9, err_msg=key)
        else:
            assert_array_equal(new[key], stored[key], err_msg=key)


def test_adjoints_harvested_alone_decode_to_the_stored_weights(old, tmp_path):
    words = ["-o", tmp_path / "new.h5", "--set", "costs.proportional=0.002"]
    with h5py.File(old / "decoded_again.h5") as stored:
        words += ["--set", f"costs.holding_period={stored['costs'].attrs['holding_period']}"]
    costate("decode", old / "harvest_alone.h5", *words)
    expected = datasets(old / "decoded_again.h5")["decoded/weights"]
    assert_allclose(datasets(tmp_path / "new.h5")["decoded/weights"], expected, atol=1e-9)


@pytest.mark.parametrize(
    ("name", "actor"),
    [
        *((name, name) for name in [*WITH_ACTOR, "diffusion_trained"]),
        ("from_actor", "train_alone"),
        ("from_imported", "imported"),
        ("diffusion_trained", "diffusion_train_alone"),
    ],
)
def test_as_a_policy_file_it_takes_the_stored_actions(old, name, actor, tmp_path):
    words = ["-o", tmp_path / "new.h5", "--set", f"policy={{file: {actor}.h5}}"]
    if name == "history":  # the changelog's steps that restore the old calibration
        words += ["--set", "market.history.estimator=ledoit_wolf"]
        words += ["--set", "market.history.predictors.correct_bias=false"]
    costate("harvest", old / f"{name}.yaml", *words, status=(0, 3))
    stored, new = datasets(old / f"{name}.h5"), datasets(tmp_path / "new.h5")
    actions = ["control"] if name in SAMPLED else ["weights", "consumption_rate"]
    for key in (f"reference/{action}" for action in actions):
        assert_allclose(new[key], best(stored, key), **ROUNDING)


@pytest.mark.parametrize("epoch", [2, 5])
def test_a_training_checkpoint_is_a_policy(old, epoch, tmp_path):
    group = f"training/epoch_{epoch}/actor"
    words = ["-o", tmp_path / "new.h5", "--set", f"policy.group={group}"]
    costate("harvest", old / "from_actor.yaml", *words)
    stored, new = datasets(old / "train_alone.h5"), datasets(tmp_path / "new.h5")
    assert_array_equal(new["actor/layer_1/weight"], stored[f"{group}/layer_1/weight"])


@pytest.mark.parametrize("name", DECODED)
def test_the_c_api_gives_the_stored_decisions(old, name):
    stored = datasets(old / f"{name}.h5")
    states = np.column_stack([stored[f"states/{key}"] for key in ("wealth", "horizon", "factors")])
    lines = "".join(f"{row} {' '.join(map(str, state))}\n" for row, state in enumerate(states))
    done = launch(BUILD / "tests/api_ask", "result", old / f"{name}.h5", input=lines)
    decided, _, own = np.hsplit(np.loadtxt(done.stdout.splitlines())[:, 2:], 3)
    for group, found in [("decoded", decided), ("reference", own)]:
        action = [best(stored, f"{group}/{key}") for key in ("weights", "consumption_rate")]
        assert_allclose(found, np.column_stack(action), **ROUNDING)


@pytest.mark.parametrize("name", RESULTS)
def test_python_reads_every_dataset(old, name):
    with Result(old / f"{name}.h5") as result:
        assert result.complete and "seed" in result.job
        for key, values in datasets(result.path).items():
            # Axes become labels, which need not be the stored numbers.
            if values.dtype.kind == "f" and key.split("/")[-1] not in result[key].dims:
                assert_array_equal(result[key].values, values, err_msg=key)


@pytest.mark.parametrize("name", DECODED)
def test_python_exports_the_stored_weights(old, name, tmp_path):
    with Result(old / f"{name}.h5") as result:
        export_csv(result, tmp_path / "out.csv")
        table = pd.read_csv(tmp_path / "out.csv", float_precision="round_trip")
        weights = table[result.names("market/asset")]
    assert_array_equal(weights, best(datasets(result.path), "decoded/weights"))


REPORTED = ["improved", "backtest_sweep", "diffusion_trained", "train_alone"]


@pytest.mark.parametrize(
    "name", [n if n in REPORTED else pytest.param(n, marks=pytest.mark.slow) for n in RESULTS]
)
def test_python_writes_a_report(old, name, tmp_path):
    with Result(old / f"{name}.h5") as result:
        write_report(result, tmp_path / "out.html")
    page = (tmp_path / "out.html").read_text(encoding="utf-8")
    assert f"{name}.h5" in page and "9c46045" in page and "<img" in page
