"""States and weights as a CSV file."""

import csv

import h5py
import numpy as np
import pandas as pd

from .files import new_file
from .frames import blocks, decision, free_name, require_decisions, state_frame
from .result import PathLike, Result, ResultError


def _as_text(name: str) -> str:
    """Spreadsheets run a cell that starts like a formula, even a quoted one."""
    return f"'{name}" if name.lstrip().startswith(("=", "+", "-", "@")) else name


def _header(result: Result, standard_errors: bool) -> list[str]:
    header = ["state", *state_frame(result, slice(0, 1)).columns]
    taken = set(header)
    assets = [free_name(name, taken, "_weight") for name in result.names("market/asset")]
    spreads = [free_name(f"{name}_se", taken, "_se") for name in assets if standard_errors]
    return [_as_text(name) for name in header + assets + spreads]


def export_csv(
    result: Result, path: PathLike, *, standard_errors: bool = False, force: bool = False
) -> None:
    """Write a row for each state, and a column for each asset's best weight."""
    require_decisions(result)
    if h5py.is_hdf5(path):
        raise ResultError(f"{path} is an HDF5 file; give the name of a CSV file to write")
    if result.reads(path):
        raise ResultError(f"{path} is an input of the result's job; choose another name")
    names = ["weights", "weights_se"] if standard_errors else ["weights"]
    with new_file(path, force=force) as partial, partial.open("w", encoding="utf-8") as file:
        header = csv.writer(file, quoting=csv.QUOTE_ALL, lineterminator="\n")
        header.writerow(_header(result, standard_errors))
        for rows in blocks(result):
            states = state_frame(result, rows)
            values = np.hstack([decision(result, name, rows) for name in names])
            table = pd.concat([states, pd.DataFrame(values, index=states.index)], axis=1)
            table.to_csv(file, header=False, lineterminator="\n")
