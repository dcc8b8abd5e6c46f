"""Running diffusion jobs, and reading their results."""

import signal
import subprocess
import time

import h5py
import numpy as np
import yaml
from support import COSTATE, ROOT, costate

JOBS = ROOT / "jobs" / "diffusion"


def words(job, output, sets, command="run"):
    path = JOBS / f"{job}.yaml" if isinstance(job, str) else job
    return [command, path, "-o", output, *(word for text in sets for word in ("--set", text))]


def read(path):
    """Every dataset by its path, and every group's attributes as group@name."""
    found = {}

    def note(name, node):
        if isinstance(node, h5py.Dataset):
            found[name] = node[()]
            return
        for key, value in node.attrs.items():
            found[f"{name}@{key}"] = value.decode() if isinstance(value, bytes) else value

    with h5py.File(path) as file:
        file.visititems(note)
    return found


def run_job(folder, job, *sets, name="out.h5", command="run", **options):
    if isinstance(job, dict):
        (folder / "job.yaml").write_text(yaml.safe_dump(job))
        job = folder / "job.yaml"
    done = costate(*words(job, folder / name, sets, command), "--force", **options)
    return {"stderr": done.stderr} | (read(folder / name) if done.returncode != 2 else {})


def assert_same_bits(one, other):
    names = [name for name in one if name != "stderr" and not name.startswith("timing")]
    assert "samples/x" in names
    for name in names:
        np.testing.assert_array_equal(one[name], other[name], err_msg=name)


def sit_briefly(command, after=0):
    """One attempt, asked to stop after so many seconds. It always takes some step."""
    with subprocess.Popen(
        [COSTATE, *command, "--quiet"],
        stderr=subprocess.DEVNULL,
        preexec_fn=lambda: signal.signal(signal.SIGUSR1, signal.SIG_IGN),
    ) as process:
        time.sleep(after)
        while process.poll() is None:
            process.send_signal(signal.SIGUSR1)
            time.sleep(0.001)
    return process.returncode
