"""The store's files as xarray sees them, and its readers on files that others made."""

import h5py
import numpy as np
import pytest
import xarray as xr
from support import BUILD, launch

SAMPLE = BUILD / "tests" / "store_sample"


@pytest.mark.parametrize("engine", ["netcdf4", "h5netcdf"])
def test_groups_open_in_xarray(tmp_path, engine):
    path = tmp_path / "sample.h5"
    launch(SAMPLE, "write", path)
    market = xr.load_dataset(path, group="market", engine=engine)
    assert market.covariance.sel(asset="Nestlé", asset_2="0700") == 4
    assert (market.loading.shape, market.rate.shape) == ((3, 0), ())
    weights = xr.load_dataset(path, group="decoded", engine=engine).weights
    assert weights.dims == ("state", "asset")
    np.testing.assert_array_equal(weights, [[np.nan] * 3, [1, 2, 3]])
    assert xr.load_dataset(path, group="states", engine=engine).status.values.tolist() == [-1, 3]


@pytest.fixture(scope="module")
def foreign(tmp_path_factory):
    folder = tmp_path_factory.mktemp("store")
    with h5py.File(folder / "other.h5", "w") as file:
        file["values"] = [1.0, 2.0]
    with h5py.File(folder / "foreign.h5", "w") as file:
        file["fixed"] = np.array([b"ON", b"0700"])
        file["variable"] = ["ON", "0700"]
        file["short"] = np.array([1, 2], ">i2")
        file["linked"] = h5py.ExternalLink(str(folder / "other.h5"), "values")
        file.create_dataset("outside", (2,), "f8", external=[(str(folder / "other.h5"), 0, 16)])
        file.create_dataset("huge", (2**31, 2**31), "f8", chunks=(1, 1))
    return folder / "foreign.h5"


def test_other_writers_types_are_read(foreign):
    for name in ("fixed", "variable"):
        assert launch(SAMPLE, "labels", foreign, name, 2).stdout == "ON\n0700\n"
    assert launch(SAMPLE, "numbers", foreign, "short", 2).stdout == "1\n2\n"


@pytest.mark.parametrize(
    ("reading", "words"),
    [
        ("numbers fixed 2", "does not hold numbers"),
        ("labels short 2", "does not hold text"),
        ("numbers short 1", "holds 2 values"),
        ("numbers linked 2", "no dataset /linked"),
        ("numbers outside 2", "another file"),
        ("numbers huge 2", "impossible size"),
        ("text short unit", "no attribute unit"),
    ],
)
def test_unfit_datasets_are_refused(foreign, reading, words):
    kind, *rest = reading.split()
    assert words in launch(SAMPLE, kind, foreign, *rest, status=2).stderr
