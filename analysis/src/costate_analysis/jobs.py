"""A job that holds Python's objects, as the text and the tables that the engine reads."""

import datetime
import json
import numbers
import os
import re
from collections.abc import Iterable, Mapping
from decimal import Decimal
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from .result import PathLike, Result
from .tables import LARGE, Table, label

Job = Mapping[str, Any] | PathLike

# The keys that take only a file; those whose rows are dates; and the sections whose `file` a frame
# may stand for.
_FILES = re.compile(r"(.*\.)?file|.*history\.(prices|returns)|.*\.membership|.*prior\.data")
_DATED = re.compile(r".*\.(history|forecast)\..*")
_SECTIONS = re.compile(
    r"states|define\.[^.]*|.*\.(history\.rate|predictors|forecast|signals\.[^.]*)"
    r"|(constraints|backtest)\.(groups|linear)"
)
_NAMES = re.compile(r".*\.(assets|ignore|real_moves)")
_KEY = re.compile(r"([a-z_]+(?:\.[^:]+)?): ")


class JobError(ValueError):
    """A job, or data in it, that cannot be used. `key` names the part, as "investor.horizon"."""

    def __init__(self, message: str, key: str | None = None) -> None:
        super().__init__(message)
        self.key = key


def _refusal(key: str, reason: str) -> JobError:
    return JobError(f"{key}: {reason}", key)


class WrittenJob:
    """`text` is a mapping's YAML, or None for the job file `path`. Tables go in `folder`."""

    def __init__(self, job: Job, changes: Mapping[str, Any] | None, folder: Path) -> None:
        if not isinstance(job, Mapping | str | os.PathLike):
            raise JobError(f"a job is a mapping or a file's name, not a {type(job).__name__}")
        self.path = "-" if isinstance(job, Mapping) else os.path.abspath(job)
        self.labels: dict[str, Any] = {}  # the user's own label for each name
        self._folder = folder
        self._counts: set[int] = set()  # the lengths of the axes that were taken by position
        self._write(job, changes)
        if any(map(self._has_numbered_names, self._counts)):
            self._write(job, changes)

    def _write(self, job: Job, changes: Mapping[str, Any] | None) -> None:
        self.tables: list[Table] = []
        self.text = self._yaml("", job) if isinstance(job, Mapping) else None
        self.sets = [f"{key}={self._yaml(key, value)}" for key, value in (changes or {}).items()]

    def translate(self, message: str) -> str:
        """The engine's message, without the files and options that the user did not write."""
        for change in self.sets:
            shown = change.encode()[:80].decode(errors="replace")
            message = message.replace(f"--set {shown}: ", "")
        if self.text is not None:
            message = re.sub(r"^(-|the job)(:\d+)?: ", "", message)
        for table in self.tables:
            message = table.translate(message, f"the frame `{table.path.stem}`")
        return message

    def error(self, message: str) -> JobError:
        text = self.translate(message)
        named = _KEY.match(re.sub(rf"^{re.escape(self.path)}(:\d+)?: ", "", text))
        if not named:
            return JobError(text)
        # The engine blames a whole section for a fault in one of its tables.
        section = named[1]
        keys = [table.key for table in self.tables if str(table.path) in message]
        key = keys[0] if len(keys) == 1 and keys[0].startswith(section) else section
        return JobError(text.replace(f"{section}: ", f"{key}: ", 1), key)

    def _yaml(self, key: str, value: Any) -> str:
        return json.dumps(self._plain(key, value), ensure_ascii=False)

    def _name(self, value: Any) -> str:
        text = label(value)
        self.labels.setdefault(text, value)
        return text

    def _has_numbered_names(self, count: int) -> bool:
        return str(count) not in self.labels and all(str(i) in self.labels for i in range(count))

    def _is_unlabelled(self, index: pd.Index) -> bool:
        """Pandas' own 0, 1, 2... go by position, unless they are names elsewhere in the job."""
        counts = isinstance(index, pd.RangeIndex) and index.start == 0 and index.step == 1
        if not counts or self._has_numbered_names(len(index)):
            return False
        self._counts.add(len(index))
        return True

    def _plain(self, key: str, value: Any) -> Any:
        if isinstance(value, Result):
            return os.path.abspath(value.path)
        if isinstance(value, os.PathLike):
            return os.path.abspath(value)
        if isinstance(value, set | frozenset):
            value = sorted(value, key=label)
        if isinstance(value, Mapping) and _FILES.fullmatch(key):
            value = pd.DataFrame(value) if any(map(np.ndim, value.values())) else pd.Series(value)
        if isinstance(value, Mapping):
            return self._mapping(key, value.items())
        if _NAMES.fullmatch(key) and pd.api.types.is_list_like(value):
            return [self._name(item) for item in value]
        if _is_large_matrix(value):
            value = np.array(value)
        if hasattr(value, "to_pandas"):
            value = value.to_pandas()
        if isinstance(value, pd.Series | pd.DataFrame | np.ndarray) and value.ndim:
            return self._data(key, value)
        if isinstance(value, str | np.ndarray) or not isinstance(value, Iterable):
            return _scalar(key, value)
        return [self._plain(key, item) for item in value]

    def _mapping(self, key: str, items: Iterable[tuple[Any, Any]]) -> dict[str, Any]:
        plain: dict[str, Any] = {}
        earlier = len(self.tables)
        for name, value in items:
            text = self._name(name)
            if text in plain:
                raise _refusal(key, f"the label {text} is repeated")
            if value is not None:
                plain[text] = self._plain(f"{key}.{text}" if key else text, value)
        if key.endswith(".predictors") and len(self.tables) > earlier:
            columns = self.tables[earlier].frame.select_dtypes("number").columns
            plain.setdefault("columns", [label(name) for name in columns])
        return plain

    def _data(self, key: str, data: Any) -> Any:
        """Small data goes inline, where the result keeps it, and the rest in a file."""
        if data.ndim > 2 or not data.size:
            raise _refusal(key, f"expected a vector or a table, but the shape is {data.shape}")
        if _FILES.fullmatch(key):
            return self._file(key, data)
        if _SECTIONS.fullmatch(key):
            return self._mapping(key, [("file", data)])
        if isinstance(data, np.ma.MaskedArray):
            data = np.where(data.mask, np.nan, data.data)
        labelled = not isinstance(data, np.ndarray)
        if data.size > LARGE and (data.ndim == 2 or data.dtype.kind == "f"):
            frame = pd.DataFrame(data).rename_axis(None)
            if data.ndim == 1:
                frame = frame.set_axis(["value"], axis=1).rename_axis("asset")
            across = labelled and not self._is_unlabelled(frame.columns)
            down = labelled and not self._is_unlabelled(frame.index)
            return self._table(key, frame, indexed=down, headed=across and (down or data.ndim == 2))
        if not labelled:
            return self._plain(key, data.tolist())
        _refuse_gaps(key, data)
        rows = data.tolist() if data.ndim == 1 else [row for _, row in data.iterrows()]
        if self._is_unlabelled(data.index):
            return self._plain(key, rows)
        return self._mapping(key, zip(data.index.tolist(), rows, strict=True))

    def _file(self, key: str, data: Any) -> str:
        frame = pd.DataFrame(data)
        parts = key.split(".")
        if isinstance(data, np.ndarray) and not data.dtype.names:
            stem = {"data": "x", "file": "factor"}.get(parts[-1], "asset")
            first = ["wealth", "horizon"] if parts[0] == "states" else []
            names = first + [f"{stem}_{i + 1}" for i in range(frame.shape[1])]
            frame.columns = names[: frame.shape[1]]
        if isinstance(data, pd.Series) and (data.name is None or parts[0] == "define"):
            frame.columns = [parts[-2] if parts[-1] == "file" else "asset_1"]
        if parts[0] == "define":
            timed = "t" not in frame.columns
            return self._table(key, frame.rename_axis("t") if timed else frame, indexed=timed)
        index = frame.index
        if _DATED.fullmatch(key):
            return self._table(key, _name_levels(frame))
        counts = index.names == [None] and index.dtype.kind in "iu" and frame.shape[1] > 1
        return self._table(key, frame, indexed=not counts and parts[-1] != "data")

    def _table(self, key: str, frame: Any, *, indexed: bool = True, headed: bool = True) -> str:
        axes = [frame.columns.unique(level) for level in range(frame.columns.nlevels * headed)]
        if indexed and (frame.index.nlevels > 1 or frame.index.name == "asset"):
            levels = map(frame.index.unique, range(frame.index.nlevels))
            axes += [level for level in levels if level.dtype.kind != "M"]
        for axis in axes:
            for name in axis.tolist():
                self._name(name)
        name = re.sub(r"[^\w.]", "_", key.removesuffix(".file").rpartition(".")[2])[:40]
        path = self._folder / str(len(self.tables)) / f"{name}.csv"
        table = Table(frame, key, path, indexed, headed)
        table.write()
        self.tables.append(table)
        return str(path)


def _is_large_matrix(rows: Any) -> bool:
    """As text, such lists are slow to read, and too long for a command line."""
    if not isinstance(rows, list) or not all(isinstance(row, list) for row in rows):
        return False
    return len(set(map(len, rows))) == 1 and len(rows) * len(rows[0]) > LARGE


def _name_levels(frame: pd.DataFrame) -> pd.DataFrame:
    """Heads the dates of an index that has no names, and the tickers of a stacked frame."""
    index = frame.index
    levels = [index.get_level_values(i) for i in range(index.nlevels)]
    dated = [isinstance(level, pd.DatetimeIndex | pd.PeriodIndex) for level in levels]
    if sorted(dated) not in ([True], [False, True]):
        return frame
    usual = ["date" if is_date else "ticker" for is_date in dated]
    return frame.rename_axis([own or name for own, name in zip(index.names, usual, strict=True)])


def _refuse_gaps(key: str, data: Any) -> None:
    for place in np.argwhere(data.isna().to_numpy()):
        where = ", ".join(label(axis[i]) for axis, i in zip(data.axes, place, strict=True))
        raise _refusal(key, f"the value at {where} is missing; give it a number, or drop it")


def _scalar(key: str, value: Any) -> Any:
    if isinstance(value, np.ndarray):
        value = value[()]
    if isinstance(value, datetime.date | np.datetime64 | pd.Period):
        return label(value).partition(" ")[0]
    if isinstance(value, np.generic):
        value = value.item()
    if value is None or isinstance(value, bool | int | str):
        return value
    if isinstance(value, numbers.Real | Decimal):
        return float(value) if np.isfinite(float(value)) else str(float(value))
    raise _refusal(key, f"a job cannot hold a {type(value).__name__}")
