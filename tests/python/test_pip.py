"""`pip install` of the whole project."""

import os
import sys

import pytest
import tomllib
from support import BUILD, ROOT, launch

SCRIPT = """
import subprocess, sys, numpy as np, pandas as pd, yaml
from costate_analysis import engine, open_result, solve, state_frame

assert engine.library().startswith(sys.prefix), engine.library()
moves = np.random.default_rng(1).normal(5e-4, 0.01, (900, 4))
prices = pd.DataFrame(np.cumprod(1 + moves, 0), pd.bdate_range("2015", periods=900), list("abcd"))
signal = pd.Series(moves[::-1, 0], prices.index, name="dp").ewm(halflife=20).mean()
prices.to_csv("prices.csv"), signal.to_csv("signal.csv")
def job(prices, signal):
    predictors = {"file": signal, "columns": ["dp"]}
    return {
        "market": {"history": {"prices": prices, "predictors": predictors}},
        "investor": {"risk_aversion": 4, "horizon": 0.5},
        "constraints": {"long_only": True, "max_total": 1},
        "states": {"count": 8, "today": True},
        "tolerance": 0.01,
    }
yaml.safe_dump(job("prices.csv", "signal.csv"), open("job.yaml", "w"))
subprocess.run([sys.prefix + "/bin/costate", "run", "job.yaml", "-o", "out.h5"], check=True)
ours, theirs = solve(job(prices, signal), ranks=2), open_result("out.h5")
assert ours.attrs["ranks"] == 2 and "critic" in ours and ours.groups == theirs.groups
for group in set(ours.groups) - {"timing"}:
    assert ours[group].equals(theirs[group]), group
assert np.array_equal(ours.policy.decide(state_frame(ours)), theirs.read("decoded/weights"))
assert "<table" in ours._repr_html_()
"""


def test_both_routes_install_the_same_python_package():
    whole, alone = (
        tomllib.loads((folder / "pyproject.toml").read_text())["project"] | {"description": ""}
        for folder in (ROOT, ROOT / "analysis")
    )
    assert whole == alone
    assert whole["version"] in launch(BUILD / "costate", "--version").stdout


def test_every_missing_library_is_named_with_its_package(tmp_path):
    lacking = [f"-DCMAKE_DISABLE_FIND_PACKAGE_{name}=ON" for name in ("MPI", "HDF5")]
    done = launch("cmake", "-S", ROOT, "-B", tmp_path, *lacking, "-DSLEEF_LIBRARY=", status=1)
    named = [line.split()[3] for line in done.stderr.splitlines() if "apt install" in line]
    assert named == ["libopenmpi-dev", "libhdf5-dev", "libsleef-dev"]


@pytest.mark.slow
@pytest.mark.parametrize("route", ["wheel", "git"])
def test_in_a_fresh_environment_two_ranks_give_the_command_lines_bits(tmp_path, route):
    """Builds the last commit, and fetches the Python packages that it needs."""
    python, package = tmp_path / "env/bin/python", f"git+{ROOT.as_uri()}"
    launch(sys.executable, "-m", "venv", tmp_path / "env")
    if route == "wheel":
        launch("git", "clone", ROOT, tmp_path / "source")
        launch(python, "-m", "pip", "wheel", "--no-deps", "./source", cwd=tmp_path, timeout=1800)
        (package,) = tmp_path.glob("*.whl")
    launch(python, "-m", "pip", "install", package, timeout=1800)
    plain = {k: v for k, v in os.environ.items() if k not in ("COSTATE_PROGRAM", "PYTHONPATH")}
    launch(python, "-c", SCRIPT, cwd=tmp_path, env=plain)
