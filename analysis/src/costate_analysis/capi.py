"""include/costate/costate.h, through ctypes."""

import ctypes
from ctypes import POINTER, c_char_p, c_int, c_size_t, c_uint32, c_void_p
from functools import cache

import numpy as np
from numpy.typing import NDArray

from . import engine

FAILED, BAD_INPUT = 1, 2

DECISION_FIELDS = (
    *("weights", "weights_se", "consumption_rate", "consumption_rate_se"),
    *("weights_error", "consumption_error", "status"),
    *("lambda_", "lambda_se", "p", "p_se", "zeta", "zeta_se"),
)


class States(ctypes.Structure):
    _fields_ = (
        ("count", c_size_t),
        ("wealth", c_void_p),
        ("horizon", c_void_p),
        ("factors", POINTER(c_void_p)),
        ("factor_count", c_size_t),
        ("first_row", c_uint32),
    )


class Decisions(ctypes.Structure):
    _fields_ = tuple((name, c_void_p) for name in DECISION_FIELDS)


_OPENER = (c_int, c_char_p, POINTER(c_char_p), POINTER(c_void_p))
_SIGNATURES = {
    "open_job": _OPENER,
    "open_text": _OPENER,
    "open_result": _OPENER,
    "close": (None, c_void_p),
    "asset_count": (c_size_t, c_void_p),
    "factor_count": (c_size_t, c_void_p),
    "asset_name": (c_char_p, c_void_p, c_size_t),
    "factor_name": (c_char_p, c_void_p, c_size_t),
    "today": (None, c_void_p, c_void_p),
    "act_batch": (c_int, c_void_p, POINTER(States), c_void_p, c_void_p),
    "decide_batch": (c_int, c_void_p, POINTER(States), c_void_p, POINTER(Decisions)),
    "message": (c_char_p,),
}


@cache
def library() -> ctypes.CDLL:
    path = engine.library()
    try:
        loaded = ctypes.CDLL(path)
        for name, (returned, *arguments) in _SIGNATURES.items():
            function = getattr(loaded, f"costate_{name}")
            function.restype, function.argtypes = returned, arguments
    except (OSError, AttributeError) as error:
        raise engine.EngineError(
            f"cannot use {path}; build it from the same sources as this package: {error}"
        ) from error
    return loaded


def message() -> str:
    return str(library().costate_message().decode(errors="replace"))


def states(columns: list[NDArray[np.float64]], start: int, end: int) -> States:
    """Those rows of wealth, the horizon and the factors. The columns must outlive the batch."""
    wealth, horizon, *factors = (column.ctypes.data + 8 * start for column in columns)
    pointers = (c_void_p * len(factors))(*factors)
    return States(end - start, wealth, horizon, pointers, len(factors), start)
