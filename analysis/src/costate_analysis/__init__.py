"""Run Costate from pandas, open its results in xarray and pandas, and report on them."""

from .accuracy import errors
from .actor import import_actor
from .engine import EngineError
from .export import export_backtest, export_csv
from .frames import sample_frame, state_frame, weight_frame
from .jobs import JobError
from .policy import Decisions, Policy
from .prior import import_prior
from .report import write_report
from .result import Result, ResultError, ResultWarning, open_result
from .running import JobWarning, backtest, solve

__all__ = [
    "Decisions",
    "EngineError",
    "JobError",
    "JobWarning",
    "Policy",
    "Result",
    "ResultError",
    "ResultWarning",
    "backtest",
    "errors",
    "export_backtest",
    "export_csv",
    "import_actor",
    "import_prior",
    "open_result",
    "sample_frame",
    "solve",
    "state_frame",
    "weight_frame",
    "write_report",
]
