"""A frame as a CSV file that the engine reads back without loss."""

import binascii
import datetime
import re
import unicodedata
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
import pandas as pd
from numpy.typing import NDArray

Bytes = NDArray[np.uint8]

LARGE = 2500  # cells, past which floats are written as their bits and not in decimals
_BLOCK_CELLS = 1 << 15
_BITS = np.dtype([("lead", "S3"), ("digits", "V16")])
_NEEDS_QUOTES = re.compile(r'[,;"\t\r\n]')


def label(value: Any) -> str:
    """A name, a date or a cell as text. A time is the clock's in its own zone."""
    if isinstance(value, str):
        return unicodedata.normalize("NFC", value.strip())
    if isinstance(value, tuple):
        return " ".join(map(label, value))
    if pd.isna(value) is True:
        return ""
    if isinstance(value, pd.Period) and value.freqstr[0] in "WBQ":
        value = value.end_time.date()
    if isinstance(value, np.datetime64):
        value = pd.Timestamp(value)
    if isinstance(value, datetime.datetime):
        return value.replace(tzinfo=None).isoformat(" ").removesuffix(" 00:00:00")
    if isinstance(value, float | np.floating):
        return repr(float(value)).removesuffix(".0")
    return str(value)


def asset_index(names: list[str], labels: Mapping[str, Any]) -> pd.Index:
    """The way back: `labels` has the user's own label for a name."""
    return pd.Index([labels.get(name, name) for name in names], name="asset", tupleize_cols=False)


def _quoted(value: Any) -> str:
    text = label(value)
    return '"' + text.replace('"', '""') + '"' if _NEEDS_QUOTES.search(text) else text


def _spell(values: Any) -> list[str]:
    if values.dtype.kind == "M":
        times = pd.DatetimeIndex(values).tz_localize(None).to_numpy()
        days = times.astype("datetime64[D]")
        if (days == times).all():
            return list(np.datetime_as_string(days).tolist())
    return [_quoted(value) for value in values]


def _text_cells(values: Any) -> Bytes:
    """Like the next, gives a row of bytes for each row, in which a comma starts each cell."""
    codes, distinct = pd.factorize(values.array)
    texts = [f",{text}".encode() for text in (*_spell(distinct), "")]
    width = max(map(len, texts))
    padded = np.frombuffer(b"".join(text.ljust(width) for text in texts), np.uint8)
    return np.asarray(padded.reshape(-1, width).take(codes, axis=0))


def _bit_cells(values: NDArray[np.float64]) -> Bytes:
    cells = np.empty(values.shape, _BITS)
    digits = binascii.hexlify(values.astype(">f8", order="C").data)
    cells["lead"] = b",0x"
    cells["digits"] = np.frombuffer(digits, "V16").reshape(values.shape)
    cells[np.isnan(values)] = (b",  ", b" " * 16)
    return cells.view(np.uint8)


def _parts(frame: pd.DataFrame) -> list[Any]:
    """From left to right: runs of float columns, as they are, and the cells of the others."""
    kinds = frame.dtypes.to_numpy()
    large = frame.size > LARGE
    as_bits = [large and kind.kind == "f" for kind in kinds]
    parts: list[Any] = []
    start = 0
    for end in range(1, len(kinds) + 1):
        if not as_bits[start]:
            parts.append(_text_cells(frame.iloc[:, start]))
        elif end < len(kinds) and as_bits[end]:
            continue
        else:
            run = frame.iloc[:, start:end]
            plain = all(isinstance(kind, np.dtype) for kind in kinds[start:end])
            parts.append(run.to_numpy(float) if plain else run.to_numpy(float, na_value=np.nan))
        start = end
    return parts


@dataclass(frozen=True)
class Table:
    frame: pd.DataFrame
    key: str
    path: Path
    indexed: bool = True  # the index is written, as the first columns
    headed: bool = True

    def write(self) -> None:
        self.path.parent.mkdir(exist_ok=True)
        with self.path.open("wb") as file:
            file.write("\n".join(self._header()).encode())
            self._write_rows(file)
            file.write(b"\n")

    @property
    def _levels(self) -> int:
        return int(self.frame.index.nlevels) if self.indexed else 0

    def _header(self) -> list[str]:
        columns = self.frame.columns
        corner = list(self.frame.index.names)[: self._levels]
        rows = [[*corner, *columns.get_level_values(i).tolist()] for i in range(columns.nlevels)]
        if corner and len(rows) > 1:
            for row, name in zip(rows, columns.names, strict=True):
                row[0] = name
        return [",".join(map(_quoted, row)) for row in rows] if self.headed else []

    def _write_rows(self, file: BinaryIO) -> None:
        index = self.frame.index
        parts: list[Any] = [_text_cells(index.get_level_values(i)) for i in range(self._levels)]
        parts += _parts(self.frame)
        step = 1 + _BLOCK_CELLS // len(self.frame.columns)
        for start in range(0, len(index), step):
            blocks = [part[start : start + step] for part in parts]
            rows = np.hstack([b if b.dtype == np.uint8 else _bit_cells(b) for b in blocks])
            rows[:, 0] = ord("\n")
            text = rows.reshape(-1).data
            file.write(text if start or self.headed else text[1:])

    def _place(self, match: re.Match[str]) -> str:
        """A line of the file, and perhaps a column, as the frame's own labels."""
        row = int(match["line"]) - 1 - (self.frame.columns.nlevels if self.headed else 0)
        if not 0 <= row < len(self.frame):
            return "its columns" if row < 0 else "its end"
        place = f"row {label(self.frame.index[row]) or f'number {row}'}"
        column = int(match["column"] or 0) - 1 - self._levels
        if 0 <= column < len(self.frame.columns):
            place += f", column {label(self.frame.columns[column])}"
        return place

    def translate(self, message: str, noun: str) -> str:
        """The engine's message about the file, as one about the frame."""
        before, found, after = message.partition(str(self.path))
        if not found:
            return message
        after = re.sub(r"^:(?=\d)", ", line ", after).replace(found, noun)
        after = re.sub(r"\bline (?P<line>\d+)(, column (?P<column>\d+))?", self._place, after)
        return before + noun + re.sub(r"\b0x([0-9a-f]{16})\b", _decimal, after)


def _decimal(match: re.Match[str]) -> str:
    return label(np.frombuffer(bytes.fromhex(match[1]), ">f8")[0])
