"""A policy's answers at any states, from the C library."""

from __future__ import annotations

import ctypes
import os
import re
import tempfile
import threading
import time
import warnings
import weakref
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from . import capi, status
from .engine import EngineError
from .jobs import Job, WrittenJob
from .progress import Progress, reporting
from .result import ResultWarning
from .tables import asset_index, label

Floats = NDArray[np.float64]
States: TypeAlias = pd.DataFrame | pd.Series | Mapping[str, Any] | NDArray[Any] | None

_OPENING = threading.Lock()
_SLICE_SECONDS = 0.1  # of work in C, between chances for Ctrl-C


@dataclass(frozen=True)
class Decisions:
    """A row for each state. The names are a result's, and `p` and `zeta` its wealth rows."""

    weights: pd.DataFrame
    weights_se: pd.DataFrame
    consumption_rate: pd.Series
    consumption_rate_se: pd.Series
    weights_error: pd.Series
    consumption_error: pd.Series
    status: pd.Series
    lambda_: pd.DataFrame
    lambda_se: pd.DataFrame
    p: pd.DataFrame
    p_se: pd.DataFrame
    zeta: pd.DataFrame
    zeta_se: pd.DataFrame


class Policy:
    """States are a frame with the columns wealth, horizon and each factor, by name. One that is
    left out has today's value. A mapping of columns, or of numbers, does too; and an array with
    all the columns in that order."""

    def __init__(self, opener: str, job: WrittenJob, labels: Mapping[str, Any]) -> None:
        """Use `result.policy`, `Policy.from_result` or `Policy.from_job`."""
        library, handle = capi.library(), ctypes.c_void_p()
        source = os.fsencode(job.path) if job.text is None else job.text.encode()
        sets = (ctypes.c_char_p * (len(job.sets) + 1))(*(text.encode() for text in job.sets))
        with _OPENING:
            code = getattr(library, f"costate_open_{opener}")(source, sets, ctypes.byref(handle))
        if code:
            raise (job.error if code == capi.BAD_INPUT else EngineError)(capi.message())
        weakref.finalize(self, library.costate_close, handle).atexit = False
        self._library, self.handle, self._lock = library, handle, threading.Lock()
        self._asset_names, factors = self._names("asset"), self._names("factor")
        self._variables = ["wealth", "horizon", *factors]
        self.assets = asset_index(self._asset_names, labels)
        self.factors = pd.Index(factors, name="factor", dtype=object)
        today = np.empty(len(self._variables))
        library.costate_today(handle, today.ctypes.data)
        self.today = pd.Series(today, self._variables)

    @classmethod
    def from_result(
        cls,
        path: str | os.PathLike[str],
        changes: Mapping[str, Any] | None = None,
        labels: Mapping[str, Any] | None = None,
    ) -> Policy:
        """A finished result's best policy. `changes` are to keys under decode and costs."""
        with tempfile.TemporaryDirectory(prefix="costate-") as folder:
            return cls("result", WrittenJob(path, changes, Path(folder).resolve()), labels or {})

    @classmethod
    def from_job(cls, job: Job, changes: Mapping[str, Any] | None = None) -> Policy:
        """Trains in this process if the job asks. It harvests nothing and writes no result."""
        with tempfile.TemporaryDirectory(prefix="costate-") as folder:
            written = WrittenJob(job, changes, Path(folder).resolve())
            return cls("job" if written.text is None else "text", written, written.labels)

    def __repr__(self) -> str:
        return f"<Costate policy for {len(self.assets)} asset(s), of {', '.join(self._variables)}>"

    def act(self, states: States = None) -> pd.DataFrame:
        """The policy's own weights, with no simulation, no error and no regard to costs."""
        index, weights, _ = self._act(states, with_rates=False)
        return pd.DataFrame(weights, index, self.assets, copy=False)

    def consume(self, states: States = None) -> pd.Series:
        """Its own consumption, as a share of wealth a year."""
        index, _, rates = self._act(states, with_rates=True)
        return pd.Series(rates, index, name="consumption_rate", copy=False)

    def decide(
        self, states: States = None, holdings: Any = None, progress: bool | Progress | None = None
    ) -> pd.DataFrame:
        """Weights from adjoints that are harvested at each state, to the job's tolerance.

        `holdings` matter under costs or a turnover cap: a Series by asset, or a frame with the
        states' index. A state that fails has NaN weights, with a `ResultWarning`.
        """
        index, found = self._decide(states, holdings, progress, ("weights", "status"))
        return pd.DataFrame(found["weights"], index, self.assets)

    def explain(
        self, states: States = None, holdings: Any = None, progress: bool | Progress | None = None
    ) -> Decisions:
        """As `decide`, with consumption, errors, statuses and adjoints."""
        index, found = self._decide(states, holdings, progress, capi.DECISION_FIELDS)
        names = [status.look_up("portfolio", code).name for code in found["status"].tolist()]
        parts = {"status": pd.Series(names, index, object, "status")}
        for name, values in found.items():
            if values.ndim == 2:
                parts[name] = pd.DataFrame(values, index, self._axis(name))
            elif name != "status":
                parts[name] = pd.Series(values, index, name=name)
        return Decisions(**parts)

    def _names(self, noun: str) -> list[str]:
        count, name = (getattr(self._library, f"costate_{noun}_{f}") for f in ("count", "name"))
        return [name(self.handle, i).decode(errors="replace") for i in range(count(self.handle))]

    def _axis(self, field: str) -> pd.Index | None:
        stem = field.removesuffix("_se").rstrip("_")
        if stem == "zeta":
            return pd.Index([*self.assets, *self.factors], name="brownian", tupleize_cols=False)
        if stem in ("lambda", "p"):
            return pd.Index(["wealth", *self.factors], name="costate")
        return self.assets if stem == "weights" else None

    def _columns(self, states: States) -> tuple[pd.Index, list[Floats]]:
        frame = _as_frame(self.today if states is None else states, self._variables)
        given = {label(name): name for name in frame.columns.tolist()}
        if len(given) < len(frame.columns):
            raise ValueError("the states have two columns of one name")
        found = {name: frame[given[name]] for name in self._variables if name in given}
        for name in frame.index.names:
            if name in self._variables:
                found.setdefault(name, frame.index.get_level_values(name))
        absent = [name for name in self._variables if name not in found]
        offered = given or [label(name) for name in frame.index.names if name is not None]
        if absent and (strange := set(offered).difference(self._variables)):
            raise ValueError(
                f"the states have no column {absent[0]}, yet have {min(strange)}; the policy reads "
                f"{', '.join(self._variables)}"
            )
        return frame.index, [
            _floats(found[name], f"the states' column {name}")
            if name in found
            else np.full(len(frame), self.today[name])
            for name in self._variables
        ]

    def _check(self, code: int, index: pd.Index) -> None:
        if code in (capi.FAILED, capi.BAD_INPUT):
            message = re.sub(
                r"^state (\d+)", lambda row: f"state {label(index[int(row[1])])}", capi.message()
            )
            raise (ValueError if code == capi.BAD_INPUT else EngineError)(message)

    def _act(self, states: States, with_rates: bool) -> tuple[pd.Index, Floats, Floats]:
        index, columns = self._columns(states)
        weights, rates = np.empty((len(index), len(self.assets))), np.empty(len(index))
        batch = capi.states(columns, 0, len(index))
        with self._lock:
            code = self._library.costate_act_batch(
                self.handle, batch, weights.ctypes.data, rates.ctypes.data if with_rates else None
            )
        self._check(code, index)
        return index, weights, rates

    def _holdings(self, holdings: Any, index: pd.Index) -> Floats:
        if isinstance(holdings, Mapping):
            holdings = pd.Series(holdings, dtype=float)
        if isinstance(holdings, pd.Series):
            holdings = holdings.to_frame().T
        elif isinstance(holdings, pd.DataFrame) and not holdings.index.equals(index):
            if not index.isin(holdings.index).all() or not holdings.index.is_unique:
                raise ValueError("a frame of holdings needs one row for each state's label")
            holdings = holdings.loc[index]
        if isinstance(holdings, pd.DataFrame):
            holdings = holdings.rename(columns=label)
            for name in holdings.columns[holdings.columns.duplicated()]:
                raise ValueError(f"the holdings have {name} twice")
            for name in holdings.columns.difference(self._asset_names):
                raise ValueError(f"the holdings have {name}, which is not an asset of the job")
            holdings = holdings.reindex(columns=self._asset_names, fill_value=0)
        values, shape = _floats(holdings, "the holdings"), (len(index), len(self.assets))
        if values.shape not in (shape, shape[1:], (1, shape[1])):
            raise ValueError(f"the holdings have the shape {values.shape}, but need {shape}")
        return np.ascontiguousarray(np.broadcast_to(values, shape))

    def _decide(
        self,
        states: States,
        holdings: Any,
        progress: bool | Progress | None,
        fields: tuple[str, ...],
    ) -> tuple[pd.Index, dict[str, NDArray[Any]]]:
        index, columns = self._columns(states)
        held = None if holdings is None else self._holdings(holdings, index)
        found = {}
        for name in fields:
            axis = self._axis(name)
            shape = (len(index),) if axis is None else (len(index), len(axis))
            found[name] = np.empty(shape, np.int32 if name == "status" else np.float64)
        start, size = 0, 1
        with reporting(progress) as report, self._lock:
            while start < len(index):
                began, end = time.monotonic(), min(start + size, len(index))
                out = capi.Decisions(**{k: rows[start:].ctypes.data for k, rows in found.items()})
                code = self._library.costate_decide_batch(
                    self.handle,
                    capi.states(columns, start, end),
                    None if held is None else held[start:].ctypes.data,
                    out,
                )
                self._check(code, index)
                report("decide", end, len(index))
                start, size = end, 2 * size if time.monotonic() < began + _SLICE_SECONDS else size
        if problems := status.describe("portfolio", found["status"], "states"):
            warnings.warn(" ".join(problems), ResultWarning, stacklevel=3)
        return index, found


def _as_frame(states: Any, variables: list[str]) -> pd.DataFrame:
    if isinstance(states, np.ndarray):
        if states.shape[-1:] != (len(variables),):
            raise ValueError(f"an array of states needs the columns {', '.join(variables)}")
        states = pd.DataFrame(np.atleast_2d(states), columns=variables)
    elif isinstance(states, pd.Series):
        states = states.to_frame().T
    elif isinstance(states, Mapping):
        single = all(np.ndim(value) == 0 for value in states.values())
        states = pd.DataFrame(dict(states), index=[0] if single else None)
    elif not isinstance(states, pd.DataFrame):
        raise TypeError(f"states are a frame, a mapping or an array, not {type(states).__name__}")
    return states


def _floats(values: Any, what: str) -> Floats:
    try:
        if getattr(values, "dtype", np.dtype(float)).kind in "mMc":
            raise TypeError(f"the type is {values.dtype}")
        return np.ascontiguousarray(values, np.float64)
    except (TypeError, ValueError) as error:
        raise ValueError(f"{what} must hold numbers alone: {error}") from None
