"""The scaling simulation, against cases whose answer is known."""

import shutil
import sys

import pytest
from resuming import DEFAULT_JOBS, write_job
from support import ROOT, launch

pytestmark = pytest.mark.skipif(not shutil.which("smpicc"), reason="SimGrid SMPI is not installed")


def test_the_simulation_is_bound_by_computing_and_then_by_writing():
    # An item takes 40 ms to compute and 2 ms to write, so the writer can serve 20 ranks.
    costs = ["--items=512", "--seconds=0.04", "--pieces=8", "--output-size=36000", "--write-call=0"]
    words = [ROOT / "bench/scaling.py", *costs, "--write-rate=144e6", "--ranks", 2, 80]
    rows = launch(sys.executable, *words).stdout.splitlines()[2:]
    few, many = (float(row.split()[1]) for row in rows)
    assert few == pytest.approx(512 * 0.042 / 2, rel=0.03)
    assert 512 * 0.002 < many < 512 * (0.002 + 0.04 / 79)


def test_a_traced_run_takes_its_own_time_on_one_rank_and_less_on_more(tmp_path):
    job = write_job(tmp_path, DEFAULT_JOBS["many assets"])
    words = [ROOT / "bench/scaling.py", job, "--set=states.count=64", "--ranks", 1, 4]
    title, _, *rows = launch(sys.executable, *words).stdout.splitlines()
    one, four = (float(row.split()[1]) for row in rows)
    assert one == pytest.approx(float(title.split()[2]), abs=0.02, rel=0.03)
    assert one / 4 < four < one
