"""Kills, stops and the guards of an output, with the real program on a job that has every stage."""

import os
import random
import re
import signal
import subprocess
import time
from collections import Counter
from pathlib import Path

import h5py
import numpy as np
import pytest
from resuming import (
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
from support import COSTATE, costate, launch

KILLS = int(os.environ.get("COSTATE_KILLS", "5"))
STAGES = ["train", "critic", "harvest", "improve", "evaluat"]


@pytest.fixture(scope="module")
def job(tmp_path_factory):
    return write_job(tmp_path_factory.mktemp("job"))


@pytest.fixture(scope="module")
def finished(job):
    path = job.with_name("finished.h5")
    costate("run", job, "-o", path, status=FINISHED)
    return path


@pytest.fixture(scope="module")
def expected(finished):
    found = contents(finished)
    assert {"training/loss", "improved/decoded/weights", "evaluation/return"} <= set(found)
    return found


@pytest.fixture
def out(tmp_path):
    return tmp_path / "out.h5"


@pytest.fixture
def command(job, out):
    return ["run", job, "-o", out, "-q"]


def check_finished_states(out, expected):
    """All of the file can be read, and a state that claims to be done has its final values."""
    found = contents(out)
    done = np.frombuffer(found["states/status"], np.int32) >= 0
    for name in ("adjoints/Z", "decoded/weights", "decoded/weights_se"):
        ours, final = (np.frombuffer(one[name]).reshape(len(done), -1) for one in (found, expected))
        assert ours[done].tobytes() == final[done].tobytes()


def test_kills_never_change_the_result(command, out, expected):
    chance, ranks, hits = random.Random(1), None, Counter()
    while hits.total() < KILLS:
        ranks = chance.choice([count for count in (0, 2, 3) if count != ranks])
        landed = kill_at_random(command, out, ranks, chance)
        if out.exists() and is_complete(out):
            assert not differences(out, expected)
            out.unlink()
            continue
        assert landed
        hits[stage_of(out)] += 1
        if out.exists():
            check_finished_states(out, expected)
    costate(*command, status=FINISHED)
    assert not differences(out, expected)
    print("kills by stage:", dict(hits))


def freeze_in(run, out, stage):
    """Lets the run go on in short bursts, and leaves it frozen in the stage with the lock held."""

    def burst():
        assert run.poll() is None, run.stderr.read()
        run.send_signal(signal.SIGCONT)
        time.sleep(0.001)
        run.send_signal(signal.SIGSTOP)
        os.waitid(os.P_PID, run.pid, os.WSTOPPED | os.WEXITED | os.WNOWAIT)
        return Path(f"{out}.lock").exists() and stage_of(out).startswith(stage)

    until(burst, pause=0)


def thaw_to_a_stop(run, reason):
    run.send_signal(signal.SIGCONT)
    errors = run.communicate(timeout=30)[1]
    assert (run.returncode, errors.count("costate:")) == (75, 1), errors
    assert reason in errors


def test_every_stage_stops_and_resumes(command, out, expected):
    for stage in STAGES:
        for name in ("USR1", "TERM", "INT"):
            with running(*command) as run:
                freeze_in(run, out, stage)
                run.send_signal(signal.Signals[f"SIG{name}"])
                thaw_to_a_stop(run, f"on signal {name}")
        with running(*command, "--time-limit=0:01") as run:
            freeze_in(run, out, stage)
            time.sleep(1)
            thaw_to_a_stop(run, "at the time limit")
        assert stage_of(out).startswith(stage)
    assert "it has stopped" in costate("show", out).stdout
    costate(*command, ranks=2, status=FINISHED)
    assert not differences(out, expected)


def test_a_running_job_can_be_shown_but_not_joined(command, out, expected):
    with running(*command) as run:
        freeze_in(run, out, "harvest")
        assert re.search(r"is running.\nStage harvest: \d+ of 40", costate("show", out).stdout)
        for extra in ([], ["--force"]):
            assert "another process" in costate(*command, *extra, status=2).stderr
        refusal = costate("decode", out, "-o", out.with_name("decoded.h5"), status=2).stderr
        assert "finish" in refusal
        run.send_signal(signal.SIGCONT)
        assert run.wait(60) in FINISHED
    assert not differences(out, expected)


def test_a_finished_job_changes_nothing(job, finished):
    before = finished.read_bytes(), finished.stat().st_mtime_ns, sorted(job.parent.iterdir())
    with h5py.File(finished) as file:
        status = int(file.attrs["exit_status"])
    costate("run", job, "-o", finished, status=status)
    assert "seed: 8" in costate("run", job, "-o", finished, "--set=seed=8", status=2).stderr
    assert "another command" in costate("harvest", job, "-o", finished, status=2).stderr
    after = finished.read_bytes(), finished.stat().st_mtime_ns, sorted(job.parent.iterdir())
    assert after == before


def test_a_changed_input_file_is_not_mixed_in(command, out):
    states = out.with_name("states.csv")
    states.write_text("wealth,horizon,factor_1\n1,0.5,0\n")
    command += ["--set", f"states={{file: {states}}}"]
    with running(*command) as run:
        freeze_in(run, out, "train")
    before = out.read_bytes()
    states.write_text("wealth,horizon,factor_1\n2,0.5,0\n")
    assert "other input files" in costate(*command, status=2).stderr
    assert out.read_bytes() == before


def test_truncated_and_foreign_outputs_are_left_alone(command, out, finished):
    with h5py.File(out, "w") as file:
        file["notes"] = [1, 2]
    whole = finished.read_bytes()
    for content in (out.read_bytes(), whole[: len(whole) // 2], whole[:-8], b"notes", b""):
        out.write_bytes(content)
        errors = costate(*command, status=2).stderr
        assert errors.count("\n") == 1 and "--force" in errors
        assert costate("show", out, status=2).stderr.count("\n") == 1
        assert out.read_bytes() == content


def test_an_unsupported_lock_names_the_remedy(command, out, expected):
    deny = ["-o", os.devnull, "-P", f"{out}.lock", "-e", "inject=fcntl:error=ENOLCK"]
    try:
        launch("strace", *deny, "true", status=None).check_returncode()
    except (OSError, subprocess.CalledProcessError):
        pytest.skip("strace is absent, or may not trace")
    traced = os.environ | {"ASAN_OPTIONS": "detect_leaks=0"}
    assert (
        "COSTATE_LOCK=off"
        in launch("strace", *deny, COSTATE, *command, env=traced, status=2).stderr
    )
    assert not out.exists()


@pytest.fixture
def small_disk(tmp_path):
    words = ["mount", "-t", "tmpfs", "-o", "size=1m", "tmpfs", tmp_path]
    if subprocess.run(words, capture_output=True, check=False).returncode:
        pytest.skip("mounts are not allowed here")
    yield tmp_path
    subprocess.run(["umount", tmp_path], check=True)


def test_a_full_disk_keeps_finished_work(job, small_disk, expected):
    out, filler = small_disk / "out.h5", small_disk / "filler"
    command = ["run", job, "-o", out, "-q", "--checkpoint-interval=0.01"]
    with running(*command) as run:
        freeze_in(run, out, "improve")
    with pytest.raises(OSError, match="No space"):
        filler.write_bytes(bytes(2 << 20))
    for extra in ([], ["--force"]):
        errors = costate(*command, *extra, ranks=2, status=1).stderr
        assert errors.count("costate:") == errors.count("Free some space") == 1
    assert contents(out)["decoded/weights"] == expected["decoded/weights"]
    filler.unlink()
    costate(*command, status=FINISHED)
    assert not differences(out, expected)
