"""Ranks, stops and kills change no bit in any stage of the default solver."""

import os
import random
import re
import signal
import time

import pytest
from resuming import (
    DEFAULT_JOBS,
    FINISHED,
    contents,
    differences,
    is_complete,
    kill_at_random,
    running,
    stage_of,
    until,
    write_job,
)
from support import costate

KILLS = int(os.environ.get("COSTATE_KILLS", "2"))
STAGES = {"critic", "round", "probe", "harvest", "today", "certificate bound", "outcomes"}
WRITTEN = {"critic/rounds/kept", "today/decoded/weights", "certificate/gap", "lines/weights"}


@pytest.fixture(scope="module", params=DEFAULT_JOBS)
def job(request, tmp_path_factory):
    return write_job(tmp_path_factory.mktemp("job"), DEFAULT_JOBS[request.param])


@pytest.fixture(scope="module")
def expected(job):
    costate("run", job, "-o", job.with_name("whole.h5"), status=FINISHED)
    found = contents(job.with_name("whole.h5"))
    assert set(found) >= WRITTEN
    return found


def test_the_job_that_check_prints_gives_the_same_bits(job, expected, tmp_path):
    resolved = write_job(tmp_path, costate("check", job).stdout)
    costate("run", resolved, "-o", tmp_path / "out.h5", status=FINISHED)
    assert set(differences(tmp_path / "out.h5", expected)) <= {"@inputs"}


def test_three_ranks_give_the_same_bits(job, expected, tmp_path):
    costate("run", job, "-o", tmp_path / "out.h5", ranks=3, status=FINISHED)
    assert not differences(tmp_path / "out.h5", expected)


def test_a_member_of_a_sweep_is_its_job(job, expected, tmp_path):
    costate("run", job, "-o", tmp_path / "sweep", "--seeds", 3, status=FINISHED)
    assert not differences(tmp_path / "sweep/0.h5", expected)


def test_a_run_can_stop_after_every_piece_of_work(job, expected, tmp_path):
    """The time is always up, so each attempt does the least that it can."""
    out, stopped_in = tmp_path / "out.h5", []
    while True:
        late = os.environ | {"SLURM_JOB_END_TIME": str(int(time.time()) + 4)}
        ranks = 2 if len(stopped_in) % 40 == 39 else 0
        done = costate("run", job, "-o", out, "-q", env=late, ranks=ranks, status=(75, *FINISHED))
        if done.returncode != 75:
            break
        stopped_in.append(re.sub(r" \d+$", "", stage_of(out)))
    assert set(stopped_in) >= STAGES
    assert not differences(out, expected)


def test_kills_never_change_the_result(job, tmp_path):
    """The certificate's tolerance makes it train a second critic, where the market is linear."""
    out, chance, hits = tmp_path / "out.h5", random.Random(2), 0
    longer = ["--set=policy.train.epochs=200", "--set=improve.epochs=100"]
    command = ["run", job, *longer, "--set=certificate.tolerance=1e-9", "-q", "-o", out]
    costate(*command, status=FINISHED)
    expected = contents(out)
    while hits < KILLS:
        if out.exists() and is_complete(out):
            assert not differences(out, expected)
            out.unlink()
        hits += kill_at_random(command, out, chance.choice([0, 0, 2]), chance)
    costate(*command, status=FINISHED)
    assert not differences(out, expected)


def test_a_killed_sweep_gives_the_bits_of_its_jobs(tmp_path):
    job, folder = write_job(tmp_path, DEFAULT_JOBS["volatility"]), tmp_path / "sweep"
    longer = "--set=policy.train.epochs=300"
    command = ["run", job, longer, "-o", folder, "--seeds", 3, 4, "--checkpoint-interval=0.01"]
    with running(*command) as run:
        until(lambda: stage_of(folder / "1.h5"))
        run.send_signal(signal.SIGKILL)
    costate(*command, ranks=2, status=FINISHED)
    for member, seed in enumerate((3, 4)):
        alone = tmp_path / f"{seed}.h5"
        costate("run", job, longer, f"--set=seed={seed}", "-o", alone, status=FINISHED)
        assert not differences(folder / f"{member}.h5", contents(alone))
