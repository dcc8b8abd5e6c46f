"""Under a cap on its memory, the program gives its usual result, or one message on why not."""

import os
import re
import signal
import subprocess
import time

import pytest
from resuming import FINISHED, contents, differences
from support import COSTATE, ROOT, launcher

TWO_ASSETS = """\
market: {rate: 0.03, excess_return: [0.04, 0.06], covariance: [[0.04, 0.01], [0.01, 0.09]]}
investor: {risk_aversion: 3, horizon: 2}
states: {count: 4}
"""
LARGE = """\
market: {generate: {kind: lko, assets: 1200}}
investor: {risk_aversion: 3, horizon: 1}
states: {count: 2}
harvest: {paths: 256, steps: 2, outer_paths: 64, inner_paths: 2, estimator: raw_moment}
"""
WIDE = """\
market: {generate: {kind: lko, assets: 100}}
investor: {risk_aversion: 3, horizon: 1}
constraints: {long_only: true, max_total: 1}
policy: {train: {epochs: 2, batch: 4096, hidden: [256, 256]}}
states: {count: 20}
improve: false
harvest: {paths: 64, steps: 2}
"""
DEFAULTS = """\
market: {generate: {kind: lko, assets: 10}}
investor: {risk_aversion: 3, horizon: 2}
constraints: {long_only: true, max_total: 1}
"""
JOBS = {
    "small": TWO_ASSETS,
    "large": LARGE,
    "defaults": DEFAULTS,
    "wide": WIDE,
    "actor": ROOT / "jobs/hang_seng.yaml",
    "diffusion": ROOT / "jobs/diffusion/gaussian.yaml",
    "backtest": ROOT / "jobs/backtest/job.yaml",
}
NOT_LOADED = 127  # the system's loader could not map the libraries, and says so


def capped(job, out, ranks, cap, seconds=300):
    """The exit status, the messages and the seconds of a run under `ulimit CAP`."""
    shell = ["sh", "-c", f'ulimit {cap} && exec "$@"', "-"]
    words = [*launcher(ranks), *shell, COSTATE, "run", job, "-o", out, "--force", "-q"]
    began = time.monotonic()
    with subprocess.Popen(words, stderr=subprocess.PIPE, text=True, start_new_session=True) as run:
        try:
            errors = run.communicate(timeout=seconds)[1]
        except subprocess.TimeoutExpired:
            os.killpg(run.pid, signal.SIGKILL)
            raise
    errors = re.sub("(?m)^costate: note: .*\n", "", errors)
    return run.returncode, errors, time.monotonic() - began


def sweep(folder, name, ranks, caps):
    """Holds each run to the rule, and says which gave a result."""
    job, out = JOBS[name], folder / "out.h5"
    if isinstance(job, str):
        job = folder / "job.yaml"
        job.write_text(JOBS[name])
    usual_status, errors, usual_seconds = capped(job, out, ranks, "-v unlimited")
    assert usual_status in FINISHED, errors
    expected, finished = contents(out), []
    for cap in caps:
        status, errors, seconds = capped(job, out, ranks, cap, 2 * usual_seconds + 10)
        print(f"{name} on {ranks}, {cap}: {status} in {seconds:.1f} s of {usual_seconds:.1f}")
        finished.append(status == usual_status)
        if status == usual_status:
            assert not differences(out, expected)
        elif status == NOT_LOADED:
            assert "error while loading shared libraries" in errors
        else:
            assert status == 1 and errors.count("out of memory") == 1, (cap, errors)
            assert "ulimit" in errors and (ranks or errors.count("\n") == 1), (cap, errors)
    return finished


def test_a_few_caps(tmp_path):
    caps = ["-v 150000", "-v 250000", "-d 100000", "-v 300000", "-v 1000000"]
    finished = sweep(tmp_path, "small", 0, caps)
    assert not finished[0] and finished[-1]


def test_a_cap_on_two_ranks(tmp_path):
    assert sweep(tmp_path, "small", 2, ["-v 250000", "-v 1000000"]) == [False, True]


@pytest.mark.slow
@pytest.mark.parametrize("ranks", [0, 2])
@pytest.mark.parametrize("name", JOBS)
def test_every_cap(tmp_path, name, ranks):
    step = int(os.environ.get("COSTATE_CAP_STEP", "25"))
    megabytes = [*range(100, 400, step), 400, 500, 700, 1000]
    assert sweep(tmp_path, name, ranks, [f"-v {size * 1000}" for size in megabytes])[-1]
