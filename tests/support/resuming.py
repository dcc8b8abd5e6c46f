"""A small job with every stage, and the means to watch and compare its runs."""

import contextlib
import os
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


def write_job(folder):
    path = folder / "job.yaml"
    path.write_text(JOB)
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
