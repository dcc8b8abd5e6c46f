"""The time and peak memory of costate-report on a result of many states.

    python3 bench/report.py [--states 100000] [--assets 100] [--costate build/costate]

The engine makes the result, with few paths. Exits 1 if the report passes 10 s or 1 GB.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
MOST_SECONDS, MOST_BYTES = 10, 1e9
JOB = """
market: {{generate: {{kind: lko, assets: {assets}}}}}
investor: {{risk_aversion: 3, horizon: 1}}
states: {{count: {states}}}
policy: {{exact: true}}
harvest: {{steps: 2, paths: 32}}
"""


def measure(result: Path) -> tuple[float, float, float]:
    """Wall seconds, CPU seconds and peak bytes, Python's start-up included."""
    words = [sys.executable, "-c", "from costate_analysis.cli import report; report()", str(result)]
    environment = {**os.environ, "PYTHONPATH": str(ROOT / "analysis" / "src")}
    start = time.monotonic()
    _, status, usage = os.wait4(os.posix_spawn(sys.executable, words, environment), 0)
    if status:
        sys.exit("the report failed")
    return time.monotonic() - start, usage.ru_utime + usage.ru_stime, 1024 * usage.ru_maxrss


def main() -> None:
    parser = argparse.ArgumentParser(description="Measure costate-report on many states.")
    parser.add_argument("--states", type=int, default=100_000)
    parser.add_argument("--assets", type=int, default=100)
    parser.add_argument("--costate", default=ROOT / "build" / "costate")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        job, result = Path(folder, "job.yaml"), Path(folder, "result.h5")
        job.write_text(JOB.format(**vars(options)))
        run = subprocess.run([options.costate, "run", job, "-o", result, "-q"], check=False)
        if run.returncode not in (0, 3):
            sys.exit("the engine failed")
        wall, cpu, peak = measure(result)
        size = result.stat().st_size
    print(f"{options.states} states, {options.assets} assets, a file of {size / 1e6:.0f} MB")
    print(f"{wall:.1f} s wall, {cpu:.1f} s CPU, {peak / 1e6:.0f} MB peak")
    sys.exit(wall > MOST_SECONDS or peak > MOST_BYTES)


if __name__ == "__main__":
    main()
