"""An HDF5 group as an xarray dataset whose values stay on the disk until they are used."""

from collections.abc import Mapping
from typing import Any

import h5py
import numpy as np
import pandas as pd
import xarray as xr
from xarray.backends import BackendArray
from xarray.core import indexing

from .lazy import Array, attributes, labels

_Lazy: Any = indexing.LazilyIndexedArray  # untyped in xarray 2023


class _DiskArray(BackendArray):
    def __init__(self, dataset: h5py.Dataset) -> None:
        self.dataset = dataset
        self.shape = dataset.shape
        self.dtype = dataset.dtype

    def __getitem__(self, key: Any) -> Any:
        support = indexing.IndexingSupport.OUTER_1VECTOR
        return indexing.explicit_indexing_adapter(key, self.shape, support, self._read)

    def _read(self, key: Any) -> Array:
        if not self.dataset.id.valid:
            raise ValueError("the result is closed; call .load() on what must outlive it")
        return np.asarray(self.dataset[key])


def _coordinate(axis: str, scale: h5py.Dataset) -> Any:
    if h5py.check_string_dtype(scale.dtype) is None:
        return pd.RangeIndex(len(scale))
    if axis in ("date", "refit"):
        dates = labels(scale)  # or the numbers of a history whose rows are counted
        return np.array(dates, int) if all(map(str.isdigit, dates)) else pd.to_datetime(dates)
    return np.array(labels(scale), dtype=object)


def _variable(dataset: h5py.Dataset) -> tuple[list[str], Any, dict[str, Any]]:
    axes = [dimension[0].name.rpartition("/")[2] for dimension in dataset.dims]
    return axes, _Lazy(_DiskArray(dataset)), attributes(dataset)


def open_group(group: h5py.Group, extra_labels: Mapping[str, list[str]]) -> xr.Dataset:
    """`extra_labels` are for axes that the file only numbers."""
    variables, coordinates = {}, {}
    for name, member in group.items():
        if not isinstance(member, h5py.Dataset):
            continue
        if not h5py.h5ds.is_scale(member.id):
            variables[name] = _variable(member)
        else:
            coordinates[name] = extra_labels.get(name) or _coordinate(name, member)
    return xr.Dataset(variables, coordinates, attributes(group))
