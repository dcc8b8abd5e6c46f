"""Sharding, resuming and the guards of an output, shown with the toy family."""

import os
import signal
import subprocess
import time

import h5py
import numpy as np
import pytest
from support import BUILD, launch, launcher

TOY = BUILD / "tests" / "toy_family"
JOB = ["items=60", "spread=30", "steps=150"]
SLOW = [*JOB, "pause=5e-4"]


def toy(*arguments, **options):
    return launch(TOY, *arguments, timeout=60, **options)


def datasets(path):
    with h5py.File(path) as file:
        assert file.attrs["complete"] == 1
        return {name: file[name][...].tobytes() for name in file if name != "timing"}


def lines(done, kind):
    return [line.split()[1:] for line in done.stdout.splitlines() if line.startswith(kind)]


def pieces_simulated(done):
    return [int(words[1]) for words in lines(done, "work")]


def start(*arguments, ranks=0, until="progress"):
    """Start the toy, and return it with its ranks' process ids once it has printed `until`."""
    words = [*launcher(ranks), TOY, *arguments]
    process = subprocess.Popen(words, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True)
    ids, reached = {}, False
    while len(ids) < max(ranks, 1) or not reached:
        line = process.stdout.readline()
        assert line, process.stderr.read()
        reached |= line.startswith(until)
        if line.startswith("process"):
            ids[int(line.split()[1])] = int(line.split()[2])
    return process, ids


@pytest.fixture
def out(tmp_path):
    return tmp_path / "out.h5"


@pytest.fixture(scope="module")
def expected(tmp_path_factory):
    path = tmp_path_factory.mktemp("toy") / "expected.h5"
    toy(path, *JOB)
    return datasets(path)


def test_means_are_those_of_the_pieces(expected):
    pieces = np.frombuffer(expected["pieces"], np.int64)
    assert pieces.tolist() == [128, 4, 4] * 20
    for item, mean in enumerate(np.frombuffer(expected["mean"]).reshape(60, 3)):
        keys = item * 7919 + np.arange(pieces[item])[:, None] * 104729 + np.arange(3) * 1299709
        np.testing.assert_allclose(mean, item / 8 + ((keys + 1) % 10007).mean(0) / 10007, 1e-12)


@pytest.mark.parametrize("ranks", [1, 2, 3, 7])
def test_bits_do_not_depend_on_ranks(out, expected, ranks):
    done = toy(out, *JOB, "pause=2e-5", ranks=ranks)
    assert datasets(out) == expected
    assert len({words[1] for words in lines(done, "state")}) == 1
    assert sum(pieces_simulated(done)) == 22 * 128 + 43 * 4
    assert os.listdir(out.parent) == [out.name]
    with h5py.File(out) as file:
        assert (file.attrs["ranks"], file.attrs["repeatable"]) == (ranks, 1)
        assert file["timing"].attrs["compute_seconds"].shape == (ranks,)


@pytest.mark.parametrize("job", [["width=100000", "items=7"], ["pieces=0", "items=50000"]])
def test_large_pieces_and_plain_maps(out, job):
    toy(out, *job)
    alone = datasets(out)
    toy(out, *job, "force=1", ranks=3)
    assert datasets(out) == alone


def test_one_item_uses_every_rank(out):
    done = toy(out, "items=1", "gather=0", "pieces=400", "pause=1e-3", ranks=4)
    assert min(pieces_simulated(done)) >= 20


def test_a_run_without_a_file_agrees(out):
    states = [lines(toy(path, "items=0"), "state") for path in (out, "-")]
    assert states[0] == states[1]


def test_a_kill_loses_only_recent_pieces_of_a_long_item(out):
    job = ["items=1", "gather=0", "pieces=5000"]
    process, _ = start(out, *job, "pause=1e-3", "interval=0.05", until="progress stream 0.1")
    process.kill()
    process.communicate()
    done = toy(out, *job)
    assert pieces_simulated(done)[0] <= 4550
    assert lines(done, "work")[0][2] == "0"


@pytest.mark.parametrize(
    ("name", "rank", "stage"), [("USR1", 2, "stream"), ("TERM", 0, "gather"), ("INT", 1, "train")]
)
def test_a_signal_to_one_rank_stops_all(out, expected, name, rank, stage):
    pause = "pause=1e-3" if stage == "stream" else "pause=4e-3"
    process, ids = start(out, *JOB, pause, ranks=3, until=f"progress {stage}")
    os.kill(ids[rank], signal.Signals[f"SIG{name}"])
    errors = process.communicate(timeout=30)[1]
    assert process.returncode == 75
    assert errors.count("toy: ") == errors.count(f"on signal {name}") == 1
    toy(out, *JOB)
    assert datasets(out) == expected


def test_every_stopped_attempt_advances_and_repeats_nothing(out):
    job, simulated = ["items=3", "steps=3", "pieces=2", "pause=2e-4"], 0
    for attempt in range(40):
        done = toy(out, *job, "limit=1e-9", status=(0, 75))
        simulated += pieces_simulated(done)[0]
        if done.returncode == 0:
            assert attempt > 3 and simulated == 16
            return
    pytest.fail("the run never finished")


def test_slurm_end_time_stops_the_run_and_a_damaged_checkpoint_is_harmless(out, expected):
    ending = {**os.environ, "SLURM_JOB_END_TIME": str(int(time.time()) + 4)}
    assert "SLURM job's end" in toy(out, *SLOW, env=ending, status=75).stderr
    checkpoint = out.with_name("out.h5.checkpoint")
    damaged = bytearray(checkpoint.read_bytes())
    damaged[100] ^= 64
    checkpoint.write_bytes(damaged)
    assert "damaged" in toy(out, *JOB).stderr
    assert datasets(out) == expected


@pytest.mark.parametrize("fault", ["fail_rank=2", "fail_rank=0", "fail_item=30"])
def test_a_failure_ends_all_ranks_with_one_message(out, fault):
    errors = toy(out, fault, "pause=1e-3", ranks=3, status=1).stderr
    assert errors.count("toy: ") == 1
    assert "out of order" in errors or "item 30 is bad" in errors


def test_a_second_process_is_refused_and_may_look(out, expected):
    link = out.with_name("link.h5")
    link.symlink_to(out.name)
    process, _ = start(out, *JOB, "pause=0.1")
    for words in ([out, *JOB], [link, "force=1"]):
        assert "another process" in toy(*words, status=2).stderr
    assert lines(toy(link, "show=1"), "show")[0][:2] == ["0", "1"]
    process.terminate()
    process.communicate()
    assert lines(toy(out, "show=1"), "show")[0][:3] == ["0", "0", "train"]
    toy(link, *JOB)
    assert datasets(out) == expected


def test_a_finished_output_is_never_touched(out):
    toy(out, "flagged=1", status=3)
    before = out.read_bytes(), out.stat().st_mtime_ns
    toy(out, status=3)
    assert '"items: 40" where this run has "items: 41"' in toy(out, "items=41", status=2).stderr
    assert "other input files" in toy(out, "checksum=1", status=2).stderr
    assert (out.read_bytes(), out.stat().st_mtime_ns) == before


def test_unusable_outputs_are_refused(out):
    toy(out)
    for content, words in [(out.read_bytes()[:3000], "truncated"), (b"notes", "not an HDF5")]:
        out.write_bytes(content)
        errors = toy(out, status=2).stderr
        assert words in errors and "--force" in errors and out.read_bytes() == content
    assert "directory" in toy(out.parent, "force=1", status=2).stderr
    assert "No such file" in toy(out.parent / "absent/out.h5", status=2).stderr
    assert "COSTATE_LOCK=off" in toy(out, "force=1", "no_locks=1", status=2).stderr
    toy(out, "force=1", "no_locks=1", env={**os.environ, "COSTATE_LOCK": "off"})


def test_a_launcher_without_pmix_is_refused(out):
    step = {"SLURM_STEP_ID": "0", "SLURM_STEP_NUM_TASKS": "3", "SLURM_PROCID": "0"}
    assert "srun --mpi=pmix" in toy(out, env={**os.environ, **step}, status=2).stderr
    toy(out, env={**os.environ, "SLURM_NTASKS": "3", "SLURM_PROCID": "0"})


def test_memory_does_not_grow_with_items(out):
    quiet = {**os.environ, "ASAN_OPTIONS": "quarantine_size_mb=0"}
    runs = [toy(out, f"items={n}", "pieces=1", "force=1", env=quiet) for n in (10**5, 10**6)]
    small, large = (int(lines(done, "work")[0][3]) for done in runs)
    assert large < small + 3000
