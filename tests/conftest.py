"""Makes tests/support and the checkout's analysis package importable from every test folder."""

import sys
from pathlib import Path

TESTS = Path(__file__).resolve().parent
sys.path[:0] = [str(TESTS / "support"), str(TESTS.parent / "analysis" / "src")]
