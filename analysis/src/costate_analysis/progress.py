"""A progress bar for a terminal or a notebook."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

Progress = Callable[[str, float, float], object]

_WIDTH = 30
_PATIENCE = 0.5  # seconds, within which work ends with no bar


class _Bar:
    def __init__(self) -> None:
        self._start = time.monotonic()
        self._length = 0

    def __call__(self, stage: str, done: float, total: float) -> None:
        seconds = time.monotonic() - self._start
        if seconds > _PATIENCE:
            share = min(done / total, 1) if total > 0 else 0
            bar = ("#" * int(share * _WIDTH)).ljust(_WIDTH)
            self._draw(f"[{bar}] {share:4.0%} of {stage}, after {seconds:.0f} s")

    def clear(self) -> None:
        if self._length:
            self._draw("", end="\r")

    def _draw(self, line: str, end: str = "") -> None:
        print("\r" + line.ljust(self._length), end=end, file=sys.stderr, flush=True)
        self._length = len(line)


@contextmanager
def reporting(progress: bool | Progress | None) -> Iterator[Progress]:
    """The user's function, or a bar: by default only in a terminal or a notebook."""
    if progress is None:
        progress = "ipykernel" in sys.modules or bool(sys.stderr and sys.stderr.isatty())
    bar = _Bar()
    try:
        yield progress if callable(progress) else bar if progress else lambda *_: None
    finally:
        bar.clear()
