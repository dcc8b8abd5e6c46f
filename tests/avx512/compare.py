"""The verdict of scripts/avx512: compare.py FOLDER NAME...

Each array must match AVX2's to TOLERANCE of its largest value, plus FLOOR. Some magnify float32's
rounding, as a ratio to a tiny standard error does, or a weight that the loss hardly depends on. The
portable width measures that: an array may differ SLACK times as much as it does there. The report
counts those for which that is over LOOSE, and so says little. Decisions never get over DECISIONS.
"""

import sys
from pathlib import Path

import h5py
import numpy as np

TOLERANCE, FLOOR, SLACK, LOOSE, DECISIONS = 1e-5, 1e-8, 10, 0.05, 1e-4
WIDTHS = ("avx2", "avx512", "portable")


def numbers(path, width):
    found = {}

    def note(name, item):
        if isinstance(item, h5py.Dataset) and item.dtype.kind in "fi" and item.size:
            found[name] = item[()].astype(float)

    with h5py.File(path) as file:
        if file.attrs["vector_width"] != width:
            sys.exit(f"{path} was made with {file.attrs['vector_width']} vectors")
        file.visititems(note)
        found["exit status"] = np.array([float(file.attrs["exit_status"])])
    return found


def distance(expected, found):
    """The largest difference, on the scale that TOLERANCE is on."""
    if found is None or expected.shape != found.shape:
        return np.inf
    finite = np.isfinite(expected) & np.isfinite(found)
    if not np.array_equal(expected[~finite], found[~finite], equal_nan=True):
        return np.inf
    scale = np.abs(expected[finite]).max(initial=0) + FLOOR / TOLERANCE
    return np.abs(expected[finite] - found[finite]).max(initial=0) / scale


def judge_job(folder, name):
    expected, found, portable = (numbers(folder / width / f"{name}.h5", width) for width in WIDTHS)
    rows = []
    for key, values in expected.items():
        most = DECISIONS if key.endswith("decoded/weights") else 1e9
        allowed = np.clip(SLACK * distance(values, portable.get(key)), TOLERANCE, most)
        rows.append((distance(values, found.get(key)), allowed, key))
    apart, allowed, key = max(rows, key=lambda row: row[0] / row[1])
    counts = f"{len(rows)} arrays, {sum(row[1] > LOOSE for row in rows)} loose"
    return apart <= allowed, f"{counts}; worst {key}: {apart:.1e} of {allowed:.1e} allowed"


def judge(folder, name):
    status = int((folder / f"avx512/{name}.status").read_text())
    is_job = (folder / f"avx2/{name}.h5").exists()
    if status not in ((0, 3) if is_job else (0,)):
        return False, f"status {status}; see {folder}/avx512/{name}.log"
    return judge_job(folder, name) if is_job else (True, "")


def main():
    folder = Path(sys.argv[1])
    if "avx512 vectors" not in (folder / "avx512/version.log").read_text():
        sys.exit("The emulated processor did not offer AVX-512")
    verdicts = {name: judge(folder, name) for name in sys.argv[2:]}
    for name, (passed, detail) in verdicts.items():
        print(f"{name:22} {'passed' if passed else 'FAILED'}  {detail}")
    sys.exit(not all(passed for passed, _ in verdicts.values()))


if __name__ == "__main__":
    main()
