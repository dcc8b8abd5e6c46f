"""A small job with every stage, and the means to watch and compare its runs."""

import contextlib
import os
import signal
import subprocess
import time
from pathlib import Path

import h5py
import numpy as np
from support import COSTATE, launcher

JOB = """\
seed: 7
market: {generate: {kind: lko, assets: 3}}
investor: {risk_aversion: 3, horizon: 1}
constraints: {long_only: true, max_total: 1}
policy: {train: {epochs: 150, batch: 1024, steps: 8, hidden: [16], start: myopic}}
states: {count: 40}
harvest: {tolerance: 1e-6, steps: 8, max_paths: 2048}
improve: {rounds: 1, states: 8, epochs: 150, tolerance: 0}
evaluate: {paths: 4096, steps: 16}
"""
FINISHED = (0, 3)

# Jobs under the default solver, with all of its stages and very little of each.
BRIEFLY = """\
seed: 3
states: {count: 2, horizon: 2}
tolerance: 0.01
harvest: {paths: 128, max_paths: 256}
improve: {rounds: 1, states: 1, epochs: 3, tolerance: 0}
certificate: {paths: 64, steps: 8, max_steps: 32, tolerance: 1e-3}
outcomes: {paths: 1024, steps: 2}
"""
LIMITED = "constraints: {long_only: true, max_total: 1}\n"
DEFAULT_JOBS = {
    "many assets": BRIEFLY
    + LIMITED
    + """\
market: {generate: {kind: lko, assets: 20}}
investor: {risk_aversion: 3, horizon: 3, consumption: {max_rate: 1}}
policy: {train: {epochs: 50, steps: 8}}
""",
    "saver": BRIEFLY
    + LIMITED
    + """\
market: {generate: {kind: lko, assets: 20}}
investor: {risk_aversion: 3, horizon: 3, income: 0.2}
policy: {train: {epochs: 4}}
""",
    "volatility": BRIEFLY
    + """\
market:
  rate: 0.03
  excess_return: {stocks: 2.5 * v}
  covariance: [[1]]
  volatility_scale: sqrt(v)
  factors:
    names: [v]
    positive: [v]
    drift: {v: 3 * (0.03 - v)}
    volatility_scale: {v: sqrt(v)}
    covariance: [[0.09]]
    asset_covariance: [[-0.18]]
investor: {risk_aversion: 4, horizon: 3}
policy: {train: {epochs: 4}}
""",
}


def write_job(folder, text=JOB):
    path = folder / "job.yaml"
    path.write_text(text)
    return path


def contents(path):
    """The bits of every dataset and attribute, but for those that tell how the run went."""
    found = {}

    def note(name, item):
        for key in set(item.attrs) - {"seconds", "ranks", "DIMENSION_LIST", "REFERENCE_LIST"}:
            found[f"{name}@{key}"] = bits(item.attrs[key])
        if isinstance(item, h5py.Dataset):
            found[name] = bits(item[()])

    with h5py.File(path, locking=False) as file:
        note("", file)
        file.visititems(note)
    return {name: value for name, value in found.items() if not name.startswith("timing@")}


def bits(value):
    array = np.asarray(value)
    return array.tolist() if array.dtype == object else array.tobytes()


def differences(path, expected):
    found = contents(path)
    return sorted(name for name in {*found, *expected} if found.get(name) != expected.get(name))


def stage_of(path):
    """The stage that the output names, or nothing if there is no output yet."""
    with contextlib.suppress(FileNotFoundError), h5py.File(path, locking=False) as file:
        return file["timing"].attrs["stage"].decode()
    return ""


def until(condition, seconds=60, pause=0.002):
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(pause)
    return value


def children(process_id):
    listing = Path(f"/proc/{process_id}/task/{process_id}/children")
    return [int(word) for word in listing.read_text().split()]


@contextlib.contextmanager
def running(*arguments, ranks=0, grace=0):
    """`grace` is the seconds that mpirun leaves its ranks between TERM and KILL."""
    words = [*launcher(ranks), COSTATE, *map(str, arguments)]
    prompt = {"OMPI_MCA_odls_base_sigkill_timeout": str(grace), "OMPI_MCA_mpi_yield_when_idle": "1"}
    with subprocess.Popen(words, env=os.environ | prompt, stderr=subprocess.PIPE, text=True) as run:
        try:
            yield run
        finally:
            run.kill()


def is_complete(path):
    with h5py.File(path, locking=False) as file:
        return file.attrs["complete"] == 1


def await_next_stage(run, out):
    stage = stage_of(out)
    until(lambda: stage_of(out) != stage or run.poll() is not None, pause=0.02)


def kill_at_random(command, out, ranks, chance):
    """One attempt. Says whether the kill came in time."""
    lock = Path(f"{out}.lock")
    lock.unlink(missing_ok=True)
    with running(*command, "--checkpoint-interval=0.01", ranks=ranks) as run:
        until(lambda: lock.exists() or run.poll() is not None)
        for _ in range(chance.randrange(4)):
            await_next_stage(run, out)
        time.sleep(chance.uniform(0, chance.choice([0.02, 0.2])))
        if run.poll() is None:
            victims = children(run.pid) if ranks else [run.pid]
            for victim in chance.sample(victims, min(len(victims), chance.choice([1, 9]))):
                with contextlib.suppress(ProcessLookupError):
                    os.kill(victim, signal.SIGKILL)
        errors = run.communicate(timeout=60)[1]
    assert "costate:" not in errors
    return run.returncode not in FINISHED
