"""What a user sees of a run from outside: its result while it runs, and how it ends."""

import os
import signal
import subprocess
import sys
import time

import h5py
import pytest
from costate_analysis import Result
from resuming import running, stage_of, until
from support import ROOT, costate

JOB = """\
market: {excess_return: [0.04], covariance: [[0.04]]}
investor: {risk_aversion: 3, horizon: 1}
states: {count: 50}
harvest: {paths: 65536, steps: 16}
"""
ENDLESS = "--set=harvest.paths=1e8"


@pytest.fixture
def run(tmp_path):
    (tmp_path / "job.yaml").write_text(JOB)
    return ["run", tmp_path / "job.yaml", "-o", tmp_path / "out.h5"]


def test_a_reopened_result_is_up_to_date(run):
    costate(*run, status=75, env=os.environ | {"SLURM_JOB_END_TIME": str(int(time.time()) + 4)})
    with Result(run[-1]) as early:
        assert not early.complete
        costate(*run)
        with Result(run[-1]) as late:
            assert late.complete and not late.problems


def test_python_ends_cleanly_with_a_result_open(run):
    costate(*run, "--set=states.count=1")
    script = (
        "import sys, costate_analysis as c; kept = c.Result(sys.argv[1]);"
        "lazy = c.Result(sys.argv[1])['decoded/weights']; print(lazy.values.shape)"
    )
    words = [sys.executable, "-Werror::ResourceWarning", "-c", script, run[-1]]
    env = os.environ | {"PYTHONPATH": str(ROOT / "analysis/src")}
    done = subprocess.run(words, env=env, capture_output=True, text=True, check=False)
    assert (done.returncode, done.stdout, done.stderr) == (0, "(1, 1)\n", "")


def test_a_running_job_is_shown_whatever_hdf5_is_told(run, monkeypatch):
    monkeypatch.setenv("HDF5_USE_FILE_LOCKING", "TRUE")
    with running(*run, ENDLESS):
        until(run[-1].exists)
        until(lambda: "Stage" in costate("show", run[-1]).stdout, pause=0.05)
        assert "it is running" in costate("show", run[-1]).stdout


@pytest.mark.parametrize(("number", "status"), [(signal.SIGUSR1, 75), (signal.SIGTERM, 1)])
def test_a_signal_to_mpirun_saves_the_work(run, number, status):
    with running(*run, ENDLESS, ranks=2, grace=1) as process:
        until(lambda: stage_of(run[-1]))
        process.send_signal(number)
        process.communicate()
    assert process.returncode == status
    assert run[-1].with_suffix(".h5.checkpoint").exists()


def test_a_quiet_flagged_run_says_so(run):
    costate(*run, "--set=states.count=1")
    with h5py.File(run[-1], "r+") as file:
        file.attrs.modify("exit_status", 3)
    done = costate(*run, "--set=states.count=1", "-q", status=3)
    assert not done.stdout and "flagged" in done.stderr and done.stderr.count("\n") == 1
