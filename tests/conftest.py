"""Makes tests/support and the checkout's analysis package importable from every test folder,
and has that package run this build."""

import os
import sys
from pathlib import Path

TESTS = Path(__file__).resolve().parent
sys.path[:0] = [str(TESTS / "support"), str(TESTS.parent / "analysis" / "src")]
os.environ["COSTATE_PROGRAM"] = os.path.abspath(
    Path(os.environ.get("COSTATE_BUILD", TESTS.parent / "build"), "costate")
)
