"""Open Costate's results in xarray and pandas, and report on them."""

from .accuracy import errors
from .actor import import_actor
from .export import export_backtest, export_csv
from .frames import sample_frame, state_frame, weight_frame
from .prior import import_prior
from .report import write_report
from .result import Result, ResultError, ResultWarning, open_result

__all__ = [
    "Result",
    "ResultError",
    "ResultWarning",
    "errors",
    "export_backtest",
    "export_csv",
    "import_actor",
    "import_prior",
    "open_result",
    "sample_frame",
    "state_frame",
    "weight_frame",
    "write_report",
]
