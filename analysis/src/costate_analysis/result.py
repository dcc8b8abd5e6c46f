"""One result file, of any kind."""

from __future__ import annotations

import contextlib
import io
import os
import shutil
import subprocess
import warnings
import weakref
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import h5py
import numpy as np
import pandas as pd

from . import engine, lazy, status
from .lazy import Array
from .tables import asset_index

if TYPE_CHECKING:
    import xarray as xr

    from .plot import Plots
    from .policy import Policy

FORMAT_VERSION = 1
PathLike = str | os.PathLike[str]


class ResultError(ValueError):
    """A file or an argument that cannot be used."""


class ResultWarning(UserWarning):
    """The run is unfinished, or part of it failed or was flagged."""


class Result:
    """`result["decoded"]` is a group's dataset, and `result["decoded/weights"]` one array."""

    def __init__(self, path: PathLike) -> None:
        self.path = Path(path)
        self._stream, self._file = _open_file(self.path)
        self.labels: dict[str, Any] = {}  # the user's own label for each name, if `solve` knew it
        self._location = self.path.absolute()
        self._groups: dict[str, xr.Dataset] = {}
        self.attrs = lazy.attributes(self._file)
        self.kind = next((k for k in ("backtest", "diffusion") if k in self), "portfolio")
        # The engine writes a status after its row, so one that is read first never overstates.
        self._statuses: dict[str, Array] = {
            name: self._file[name][()]
            for name in ("states/status", "improved/states/status", "backtest/status")
            if name in self
        }

    def __enter__(self) -> Result:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._file.close()
        self._stream.close()

    def __contains__(self, name: str) -> bool:
        return name in self._file

    def __getitem__(self, name: str) -> Any:
        if name not in self:
            raise KeyError(f"{self.path} has no {name}; its groups are {', '.join(self.groups)}")
        if isinstance(self._file[name], h5py.Group):
            return self.group(name)
        group, _, member = name.rpartition("/")
        return self.group(group)[member]

    def __repr__(self) -> str:
        head = f"<Costate {self.kind} result {self.path}>"
        return "\n".join([head, *self.problems, f"Groups: {', '.join(self.groups)}"])

    def _repr_html_(self) -> str | None:
        """A notebook shows the report's lead, or else the text above."""
        from .plot import headline_html

        return None if self._stream.closed else headline_html(self)

    @property
    def plot(self) -> Plots:
        """The report's figures, as in `result.plot.weights()`."""
        from .plot import Plots

        return Plots(self)

    def own_folder(self, folder: Path) -> None:
        """Have the temporary folder that holds the file last as long as this object."""
        weakref.finalize(self, shutil.rmtree, folder, ignore_errors=True)

    def save(self, path: PathLike, *, force: bool = False) -> None:
        """Copy the file. A result of `solve` without `output` is otherwise not kept."""
        from .files import new_file

        with new_file(path, force=force) as partial:
            shutil.copyfile(self._own_file(), partial)

    def summary(self) -> str:
        """What `costate show` prints."""
        words = [engine.program(), "show", str(self._own_file())]
        shown = subprocess.run(words, capture_output=True, encoding="utf-8", errors="replace")
        if shown.returncode:
            raise engine.EngineError(shown.stderr.strip())
        return shown.stdout.replace(str(self._location), self.path.name)

    def _own_file(self) -> Path:
        """The file's name, for those who open it anew."""
        if not self._stream.closed and not (
            self._location.exists()
            and os.path.samestat(self._location.stat(), os.fstat(self._stream.fileno()))
        ):
            raise ResultError(f"{self.path} has been moved or replaced since it was opened")
        return self._location

    @cached_property
    def policy(self) -> Policy:
        """The best policy, which decides and acts at any states."""
        from .policy import Policy

        self._require_portfolio("a policy")
        return Policy.from_result(self._own_file(), labels=self.labels)

    @property
    def today(self) -> pd.Series:
        """Each asset's weight at today's state, or NaN if it failed. Cash is 1 less their sum."""
        self._require_portfolio("weights for today")
        if "today/decoded/weights" in self:
            prefix, code = "today/", self.read("today/states/status")[:1]
        elif self._starts_today():
            prefix, code = self.best, self.status()[:1]
        else:
            return self.policy.decide().iloc[0].rename("weight")
        weights = self.read(f"{prefix}decoded/weights", slice(1))
        weights[~status.is_usable(self.kind, code)] = np.nan
        assets = asset_index(self.names("market/asset"), self.labels)
        return pd.Series(weights[0], assets, name="weight")

    def _require_portfolio(self, what: str) -> None:
        if self.kind != "portfolio":
            raise ResultError(f"a {self.kind} result does not have {what}; a portfolio job's does")

    def _starts_today(self) -> bool:
        if "market/initial" not in self or self.attrs["command"] in ("train", "harvest"):
            return False
        investor = self._file["investor"].attrs
        return all(self._file[f"states/{n}"][0] == investor[n] for n in ("wealth", "horizon")) and (
            np.array_equal(self.read("states/factors", slice(1))[0], self.read("market/initial"))
        )

    def group(self, name: str) -> xr.Dataset:
        if name not in self._groups:
            from .groups import open_group  # xarray takes longer to load than many jobs to solve

            self._groups[name] = open_group(self._file[name or "/"], self._brownian_labels)
        return self._groups[name].copy()

    def frame(self, name: str) -> pd.DataFrame:
        """An array, as a tidy frame with a column for each axis."""
        frame: pd.DataFrame = self[name].to_dataframe().reset_index()
        return frame

    def read(self, name: str, rows: slice | Array | None = None) -> Array:
        """A dataset's plain values: all of them, or a slice or rising indices of its rows."""
        dataset = self._file[name]
        if rows is None or not dataset.size:
            return np.asarray(dataset[()][slice(None) if rows is None else rows])
        return np.asarray(dataset[rows])

    def names(self, axis: str) -> list[str]:
        """The labels of an axis, such as `market/asset`."""
        return lazy.labels(self._file[axis]) if axis in self else []

    def attributes(self, group: str) -> dict[str, Any]:
        return lazy.attributes(self._file[group]) if group in self else {}

    @cached_property
    def groups(self) -> list[str]:
        return _group_names(self._file)

    @cached_property
    def job(self) -> dict[str, Any]:
        """The resolved job."""
        import yaml

        return dict(yaml.load(self.attrs["job"], yaml.CSafeLoader))

    def reads(self, path: PathLike) -> bool:
        """Whether the job names this file, by any path or link."""
        files = (text for text in _texts(self.job) if os.path.isabs(text) and os.path.isfile(text))
        return os.path.exists(path) and any(os.path.samefile(file, path) for file in files)

    @property
    def complete(self) -> bool:
        return bool(self.attrs["complete"] == 1)

    @cached_property
    def best(self) -> str:
        """The prefix of the best decision's groups: `improved/` once that is whole, else empty."""
        codes = self._statuses.get("improved/states/status")
        return "improved/" if codes is not None and status.PENDING not in codes else ""

    def status(self, prefix: str | None = None) -> Array:
        """Each state's status (a backtest's: each variant's) when the file was opened."""
        group = "backtest" if self.kind == "backtest" else "states"
        name = f"{self.best if prefix is None else prefix}{group}/status"
        return self._statuses.get(name, np.empty(0, int))

    @cached_property
    def problems(self) -> list[str]:
        """A sentence for each thing that is unfinished, failed or flagged."""
        found = []
        if self.attributes("training").get("diverged"):
            found.append("Training diverged and stopped early; lower policy.train.learning_rate.")
        elif not self.complete:
            found.append(self._progress())
        noun = "variants" if self.kind == "backtest" else "states"
        found += status.describe(self.kind, self.status(), noun)
        if self.best:
            found += status.describe(self.kind, self.status(""), "states before improvement")
        samples = self.attributes("samples")
        if samples.get("status", 0) > 0:
            found.append(f"The samples failed their check: {samples['verdict'].rstrip('.')}.")
        if not found and self.attrs.get("exit_status"):
            found.append(
                f"The run ended with status {self.attrs['exit_status']}; see costate show."
            )
        return found

    def _progress(self) -> str:
        timing = self.attributes("timing")
        stage = f" (last stage: {timing['stage']})" if timing.get("stage") else ""
        return f"The run is unfinished{stage}. If it has stopped, the same command resumes it."

    @cached_property
    def _brownian_labels(self) -> dict[str, list[str]]:
        """Component i of a Cholesky basis is the new noise in the i-th asset or factor."""
        names = self.names("market/asset") + self.names("market/factor")
        return {"brownian": names, "brownian_2": names} if len(set(names)) == len(names) else {}


def _texts(value: object) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list):
        for member in value.values() if isinstance(value, dict) else value:
            yield from _texts(member)


def _group_names(parent: h5py.Group) -> list[str]:
    groups = [member for member in parent.values() if isinstance(member, h5py.Group)]
    return [name for group in groups for name in (group.name[1:], *_group_names(group))]


class _Stream(io.BufferedReader):
    """Given a name, HDF5 shares one cache among all its handles on that file, so a running job's
    result would stay as it was first seen. Given a stream, it shares nothing and takes no lock."""

    def __init__(self, path: Path) -> None:
        # No old bytes are kept, yet a long read is whole, as a raw one need not be.
        super().__init__(io.FileIO(path), buffer_size=1)

    def __del__(self) -> None:
        """Lazy arrays may outlive their result, so leaving it open deserves no warning."""
        with contextlib.suppress(ValueError):  # the file did not open
            self.close()


def _open_file(path: Path) -> tuple[_Stream, h5py.File]:
    try:
        stream = _Stream(path)
        file = h5py.File(stream, "r")
    except OSError as error:
        reason = os.strerror(error.errno) if error.errno else "it is truncated, or not HDF5"
        raise ResultError(f"{path}: cannot open the result: {reason}") from error
    version = file.attrs.get("format_version") if "job" in file.attrs else None
    if version == FORMAT_VERSION:
        return stream, file
    file.close()
    if version is None:
        raise ResultError(f"{path}: not a result of Costate: it records no job")
    raise ResultError(f"{path}: format_version {version} needs a newer costate_analysis")


def open_result(path: PathLike) -> Result:
    """Open a result lazily, with a `ResultWarning` if it is unfinished, failed or flagged."""
    result = Result(path)
    if result.problems:
        warnings.warn(f"{path}: {' '.join(result.problems)}", ResultWarning, stacklevel=2)
    return result
