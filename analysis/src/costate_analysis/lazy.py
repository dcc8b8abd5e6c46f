"""HDF5's attributes and labels as plain values. groups.py has the lazy datasets."""

from typing import Any

import h5py
import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]


def attributes(node: h5py.HLObject) -> dict[str, Any]:
    """Its attributes as plain Python values, without HDF5's and netCDF's bookkeeping."""
    names = [name for name in node.attrs if not name.isupper() and not name.startswith("_")]
    return {name: _plain(node.attrs[name]) for name in names}


def _plain(value: Any) -> Any:
    if isinstance(value, bytes):
        return value.decode(errors="replace")
    return value.item() if isinstance(value, np.generic) else value


def labels(scale: h5py.Dataset) -> list[str]:
    return [str(label) for label in scale.asstr("utf-8", "replace")[()]] if len(scale) else []
