"""Tidy frames of a portfolio result's best decision, and of a diffusion's samples."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from . import status
from .lazy import Array
from .result import Result, ResultError

ALL = slice(None)
_BLOCK_VALUES = 1 << 20


def require_states(result: Result) -> None:
    if result.kind != "portfolio" or "states" not in result:
        raise ResultError(f"{result.path} has no portfolio states; costate run makes them")


def require_decisions(result: Result) -> None:
    require_states(result)
    if result.attrs["command"] == "harvest":
        raise ResultError(f"{result.path} holds adjoints but no weights; run costate decode on it")


def blocks(result: Result) -> Iterator[slice]:
    """Runs of states whose weights take a few megabytes."""
    step = max(1, _BLOCK_VALUES // len(result.names("market/asset")))
    return (slice(start, start + step) for start in range(0, len(result.status()), step))


def free_name(name: str, taken: set[str], suffix: str) -> str:
    while name in taken:
        name += suffix
    taken.add(name)
    return name


def state_frame(result: Result, states: slice = ALL) -> pd.DataFrame:
    """A row for each state: where it is, its status and its consumption."""
    require_states(result)
    codes = result.status()[states]
    names = {code: status.look_up(result.kind, int(code)).name for code in np.unique(codes)}
    where = {name: result.read(f"states/{name}", states) for name in ("wealth", "horizon")}
    outcome = {"status": pd.Series(codes).map(names).to_numpy()}
    for name in ("consumption_rate", "consumption_rate_se"):
        outcome[name] = decision(result, name, states)
    taken = {"state", *where, *outcome}
    factors = result.read("states/factors", states)
    for name, column in zip(result.names("market/factor"), factors.T, strict=True):
        where[free_name(name, taken, "_factor")] = column
    index = pd.RangeIndex(len(result.status()), name="state")[states]
    return pd.DataFrame({**where, **outcome}, index=index)


def decision(result: Result, name: str, states: slice | Array, group: str = "decoded") -> Array:
    """Rows of the best decision, NaN where the state is pending or failed."""
    values = result.read(f"{result.best}{group}/{name}", states)
    values[~status.is_usable(result.kind, result.status()[states])] = np.nan
    return values


def demand_parts(result: Result, states: slice | Array) -> dict[str, Array]:
    """Parts that add up to the QP's weights."""
    myopic = decision(result, "myopic_weights", states)
    unshifted = decision(result, "unshifted_weights", states)
    whole = decision(result, "weights", states, "qp" if "qp" in result else "decoded")
    return {"myopic": myopic, "hedging": unshifted - myopic, "shift": whole - unshifted}


def weight_frame(result: Result, states: slice = ALL) -> pd.DataFrame:
    """A row for each state and asset: the weight, its errors and its parts."""
    require_decisions(result)
    columns = {
        "weight": decision(result, "weights", states),
        "weight_se": decision(result, "weights_se", states),
        **demand_parts(result, states),
        "policy_weight": decision(result, "weights", states, "reference"),
    }
    if "decoded/weights_error" in result:
        totals = decision(result, "weights_error", states)[:, None]
        columns["weights_error"] = np.broadcast_to(totals, columns["weight"].shape)
    axes: Any = [np.arange(len(result.status()))[states], result.names("market/asset")]
    index = pd.MultiIndex.from_product(axes, names=["state", "asset"])
    return pd.DataFrame({k: v.ravel() for k, v in columns.items()}, index=index).reset_index()


def require_samples(result: Result) -> None:
    if result.attributes("samples").get("status", status.PENDING) == status.PENDING:
        raise ResultError(f"{result.path} has no finished samples; costate run draws them")


def sample_blocks(result: Result) -> Iterator[slice]:
    step = max(1, _BLOCK_VALUES // len(result.names("samples/coordinate")))
    paths = int(result.attributes("samples")["paths"])
    return (slice(start, start + step) for start in range(0, paths, step))


def sample_weights(result: Result, paths: slice = ALL) -> Array:
    """They sum to 1 over all the paths, and are 0 where a path failed."""
    samples = result.attributes("samples")
    log_weight = result.read("samples/log_weight", paths)
    if samples["failed"] == samples["paths"]:
        return np.zeros_like(log_weight)
    return np.asarray(np.exp(log_weight - samples["log_evidence"]) / samples["paths"])


def sample_frame(result: Result, paths: slice = ALL) -> pd.DataFrame:
    """A row for each sample of a diffusion: its weight, and then the data's columns."""
    require_samples(result)
    taken = {"path", "weight"}
    names = [free_name(name, taken, "_column") for name in result.names("samples/coordinate")]
    index = pd.RangeIndex(result.attributes("samples")["paths"], name="path")[paths]
    frame = pd.DataFrame(result.read("samples/x", paths), index, names)
    frame.insert(0, "weight", sample_weights(result, paths))
    return frame
