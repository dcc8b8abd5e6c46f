"""A PyTorch-style state dict as an actor file."""

import re
from collections.abc import Mapping, Sequence
from itertools import pairwise
from math import isfinite
from typing import Any

import h5py
import numpy as np

from .files import new_file
from .lazy import Array
from .result import PathLike, ResultError

ACTIVATIONS = ("leaky_relu", "silu", "tanh")
CHARTS = ("identity", "softplus", "softmax")
Layer = tuple[Array, Array]


def _layer_names(state_dict: Mapping[str, Any]) -> list[str]:
    """Names that differ only in their numbers go by number: some formats sort 10 before 2."""
    names = [key.removesuffix(".weight") for key in state_dict if key.endswith(".weight")]
    if len({re.sub(r"\d+", "0", name) for name in names}) > 1:
        return names
    return sorted(names, key=lambda name: [int(digits) for digits in re.findall(r"\d+", name)])


def _values(state_dict: Mapping[str, Any], key: str) -> Array:
    if key not in state_dict:
        raise ResultError(f"the state dict has no {key}")
    with np.errstate(over="ignore"):
        values = np.asarray(state_dict[key]).astype(np.float32)
    if not np.isfinite(values).all():
        raise ResultError(f"{key} holds a value that is not a finite float32")
    return values


def _layer(state_dict: Mapping[str, Any], name: str) -> Layer:
    weight = _values(state_dict, f"{name}.weight")
    if weight.ndim != 2:
        raise ResultError(f"{name}.weight is not a matrix; only Linear layers can be read")
    has_bias = f"{name}.bias" in state_dict
    bias = _values(state_dict, f"{name}.bias") if has_bias else np.zeros(len(weight), np.float32)
    if bias.shape != weight.shape[:1]:
        raise ResultError(
            f"{name}.bias has shape {bias.shape}, but the weight has {len(weight)} rows; "
            "weights are outputs x inputs"
        )
    return weight, bias


def read_layers(state_dict: Mapping[str, Any], order: Sequence[str]) -> list[Layer]:
    names = order or _layer_names(state_dict)
    used = {f"{name}.{part}" for name in names for part in ("weight", "bias")}
    unused = [key for key in state_dict if key not in used]
    if unused or not names:
        raise ResultError(
            "the state dict must hold NAME.weight and NAME.bias of Linear layers and nothing else; "
            f"it has {', '.join(unused[:5]) or 'no entries'}"
        )
    layers = [_layer(state_dict, name) for name in names]
    for name, ((before, _), (after, _)) in zip(names[1:], pairwise(layers), strict=True):
        if after.shape[1] != len(before):
            raise ResultError(
                f"{name} takes {after.shape[1]} inputs, but the layer before gives {len(before)}; "
                "give the order as layers=[...]"
            )
    return layers


def _check_names(
    network: list[Layer], chart: str, assets: Sequence[str], factors: Sequence[str]
) -> None:
    inputs, weights = network[0][0].shape[1], len(network[-1][0]) - (chart == "softmax")
    if len(assets) and weights - len(assets) not in (0, 1):
        raise ResultError(f"{len(assets)} asset names do not fit the last layer under {chart}")
    if len(factors) and inputs != len(factors) + 2:
        raise ResultError(f"{len(factors)} factor names do not fit {inputs} inputs")


def _write_layer(group: h5py.Group, layer: Layer) -> None:
    group["weight"], group["bias"] = layer
    for index, axis in enumerate(("output", "input")):
        group[axis] = np.arange(layer[0].shape[index])
        group[axis].make_scale(axis)
        group["weight"].dims[index].attach_scale(group[axis])
    group["bias"].dims[0].attach_scale(group["output"])


def write_layers(group: h5py.Group, network: Sequence[Layer]) -> None:
    for index, layer in enumerate(network):
        _write_layer(group.create_group(f"layer_{index}"), layer)


def check_choice(key: str, value: str, known: Sequence[str]) -> None:
    if value not in known:
        raise ResultError(f"{key} is {value!r}, not one of {', '.join(known)}")


def import_actor(
    state_dict: Mapping[str, Any],
    path: PathLike,
    *,
    activation: str,
    chart: str,
    horizon: float,
    assets: Sequence[str] = (),
    factors: Sequence[str] = (),
    layers: Sequence[str] = (),
    force: bool = False,
) -> None:
    """Write a network that reads (wealth, factors..., remaining horizon / horizon) as an actor.

    `layers` names the Linear layers from first to last, if the state dict does not.
    """
    check_choice("activation", activation, ACTIVATIONS)
    check_choice("chart", chart, CHARTS)
    if not (horizon > 0 and isfinite(horizon)):
        raise ResultError(f"horizon must be above 0, not {horizon}")
    network = read_layers(state_dict, layers)
    _check_names(network, chart, assets, factors)
    with new_file(path, force=force) as partial, h5py.File(partial, "w") as file:
        actor = file.create_group("actor")
        actor.attrs.update(activation=activation, chart=chart, horizon=float(horizon))
        write_layers(actor, network)
        for axis, names in (("asset", assets), ("factor", factors)):
            if len(names):
                text = [str(name) for name in names]
                actor.create_dataset(axis, data=text, dtype=h5py.string_dtype()).make_scale(axis)
