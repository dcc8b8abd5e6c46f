"""States and weights, or a backtest's books, as a CSV file."""

import csv
from collections.abc import Sequence

import h5py
import numpy as np
import pandas as pd

from . import ledger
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


def _refuse_hdf5(path: PathLike) -> None:
    if h5py.is_hdf5(path):
        raise ResultError(f"{path} is an HDF5 file; give the name of a CSV file to write")


def export_backtest(
    result: Result,
    path: PathLike,
    *,
    strategies: Sequence[str] = ("decoder",),
    variant: int | None = None,
    summary: bool = False,
    force: bool = False,
) -> None:
    """Write a row for each variant, strategy and date; with `summary`, one for all the dates."""
    if result.kind != "backtest":
        raise ResultError(f"{result.path} is no backtest, so it has no strategies or variants")
    _refuse_hdf5(path)
    chosen = result, strategies, variant
    tables = [ledger.sweep_table(*chosen)] if summary else ledger.books(*chosen)
    with new_file(path, force=force) as partial, partial.open("w", encoding="utf-8") as file:
        for number, table in enumerate(tables):
            if not number:
                header = csv.writer(file, quoting=csv.QUOTE_ALL, lineterminator="\n")
                header.writerow(map(_as_text, table.columns))
            for key in table.filter(regex=r"^key\.").select_dtypes(object):
                is_number = pd.to_numeric(table[key], errors="coerce").notna()
                table[key] = table[key].where(is_number, table[key].map(_as_text))
            table.to_csv(file, header=False, index=False, lineterminator="\n")


def export_csv(
    result: Result, path: PathLike, *, standard_errors: bool = False, force: bool = False
) -> None:
    """Write a row for each state, and a column for each asset's best weight.

    Of a backtest, write the decoder's books.
    """
    if result.kind == "backtest" and standard_errors:
        raise ResultError("a backtest's weights have no standard errors; its summary has")
    if result.kind == "backtest":
        export_backtest(result, path, force=force)
        return
    require_decisions(result)
    _refuse_hdf5(path)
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
