"""A PyTorch-style state dict as the prior of a diffusion job."""

from collections.abc import Mapping, Sequence
from typing import Any

import h5py
import numpy as np
from numpy.typing import ArrayLike

from .actor import ACTIVATIONS, Layer, check_choice, read_layers, write_layers
from .files import new_file
from .lazy import Array
from .result import PathLike, ResultError

PROCESSES = ("cosine", "vp", "flow")
PREDICTIONS = ("noise", "data", "v", "velocity")
_TIME_FEATURES = 5


def _adopt_time(layer: Layer, columns: int, time: tuple[float, float]) -> Layer:
    """The engine gives t, from 0 at noise to 1 at data, and four features that go unused here."""
    weight, bias = layer
    if weight.shape[1] != columns + 1:
        raise ResultError(
            f"the first layer takes {weight.shape[1]} inputs, but {columns} columns and then the "
            f"time make {columns + 1}"
        )
    if np.shape(time) != (2,) or not np.isfinite(time).all() or time[0] == time[1]:
        raise ResultError(f"time must be two different numbers, not {time}")
    at_noise, at_data = time
    wide = np.pad(weight, [(0, 0), (0, _TIME_FEATURES - 1)])
    wide[:, columns] *= at_data - at_noise
    return wide, bias + np.float32(at_noise) * weight[:, columns]


def _by_column(name: str, values: ArrayLike, columns: int) -> Array:
    given = np.asarray(values, float)
    if given.shape not in ((), (columns,)) or not np.isfinite(given).all():
        raise ResultError(f"{name} must be one finite number, or one for each of {columns} columns")
    return np.broadcast_to(given, columns)


def import_prior(
    state_dict: Mapping[str, Any],
    path: PathLike,
    *,
    columns: Sequence[str],
    activation: str,
    process: str,
    predicts: str,
    time: tuple[float, float],
    mean: ArrayLike = 0,
    std: ArrayLike = 1,
    rates: tuple[float, float] = (0.1, 20),
    layers: Sequence[str] = (),
    force: bool = False,
) -> None:
    """Write a denoiser that reads ((data - mean) / std, noised, and then the time) as a prior.

    `time` is that last input at pure noise and at the data, such as (1, 0). `rates` are the vp
    process's, at the data and at the noise. A `velocity` is data less noise, under `flow`; `v` is
    alpha noise - beta data, under the others.
    """
    if not isinstance(state_dict, Mapping):
        raise ResultError("give the state dict itself, as from model.state_dict() or torch.load")
    check_choice("activation", activation, ACTIVATIONS)
    check_choice("process", process, PROCESSES)
    check_choice("predicts", predicts, PREDICTIONS)
    if predicts == ("v" if process == "flow" else "velocity"):
        raise ResultError("predicts is 'velocity' under the flow process, and 'v' under the others")
    if np.shape(rates) != (2,) or not (0 <= rates[0] < np.inf and 0 < rates[1] < np.inf):
        raise ResultError(f"rates must be two positive numbers, not {rates}")
    names = [str(name) for name in columns]
    network = read_layers(state_dict, layers)
    if len(set(names)) != len(names) or len(names) != len(network[-1][1]):
        raise ResultError(f"columns must be {len(network[-1][1])} different names, one an output")
    centre, scale = _by_column("mean", mean, len(names)), _by_column("std", std, len(names))
    if (scale <= 0).any():
        raise ResultError("std must be above 0")
    network[0] = _adopt_time(network[0], len(names), time)
    if predicts == "v":
        network[-1], predicts = (-network[-1][0], -network[-1][1]), "residual"
    with new_file(path, force=force) as partial, h5py.File(partial, "w") as file:
        prior = file.create_group("prior")
        prior.attrs.update(activation=activation, process=process, predicts=predicts)
        if process == "vp":
            prior.attrs.update(b0=float(rates[0]), b1=float(rates[1]))
        write_layers(prior, network)
        prior["centre"], prior["offset"] = centre, np.zeros(len(names))
        prior["matrix"] = np.vstack([np.diag(scale), np.zeros(len(names))])
        prior.create_dataset("coordinate", data=names, dtype=h5py.string_dtype())
