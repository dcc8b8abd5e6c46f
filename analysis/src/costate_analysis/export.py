"""States and weights, a backtest's books or a diffusion's samples, as a CSV file."""

import csv
from collections.abc import Iterator, Sequence

import h5py
import numpy as np
import pandas as pd

from . import ledger
from .files import new_file
from .frames import (
    blocks,
    decision,
    free_name,
    require_decisions,
    sample_blocks,
    sample_frame,
    state_frame,
)
from .result import PathLike, Result, ResultError


def _as_text(name: str) -> str:
    """Spreadsheets run a cell that starts like a formula, even a quoted one."""
    return f"'{name}" if name.lstrip().startswith(("=", "+", "-", "@")) else name


def _header(result: Result, standard_errors: bool) -> list[str]:
    header = ["state", *state_frame(result, slice(0, 1)).columns]
    taken = set(header)
    assets = [free_name(name, taken, "_weight") for name in result.names("market/asset")]
    spreads = [free_name(f"{name}_se", taken, "_se") for name in assets if standard_errors]
    return header + assets + spreads


def _decisions(result: Result, standard_errors: bool) -> Iterator[pd.DataFrame]:
    names = ["weights", "weights_se"] if standard_errors else ["weights"]
    for rows in blocks(result):
        states = state_frame(result, rows)
        values = np.hstack([decision(result, name, rows) for name in names])
        yield pd.concat([states, pd.DataFrame(values, index=states.index)], axis=1)


def _contents(result: Result, standard_errors: bool) -> tuple[list[str], Iterator[pd.DataFrame]]:
    """The header, and the rows in blocks."""
    if result.kind != "diffusion":
        require_decisions(result)
        return _header(result, standard_errors), _decisions(result, standard_errors)
    if standard_errors:
        raise ResultError(f"{result.path} holds samples, which have no standard errors")
    header = ["path", *sample_frame(result, slice(0, 1)).columns]
    return header, (sample_frame(result, paths) for paths in sample_blocks(result))


def _check_target(result: Result, path: PathLike) -> None:
    if h5py.is_hdf5(path):
        raise ResultError(f"{path} is an HDF5 file; give the name of a CSV file to write")
    if result.reads(path):
        raise ResultError(f"{path} is an input of the result's job; choose another name")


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
    _check_target(result, path)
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

    Of a backtest, write the decoder's books; of a diffusion, each sample and its weight.
    """
    if result.kind == "backtest" and standard_errors:
        raise ResultError("a backtest's weights have no standard errors; its summary has")
    if result.kind == "backtest":
        export_backtest(result, path, force=force)
        return
    header, tables = _contents(result, standard_errors)
    _check_target(result, path)
    with new_file(path, force=force) as partial, partial.open("w", encoding="utf-8") as file:
        writer = csv.writer(file, quoting=csv.QUOTE_ALL, lineterminator="\n")
        writer.writerow(map(_as_text, header))
        for table in tables:
            table.to_csv(file, header=False, lineterminator="\n")
