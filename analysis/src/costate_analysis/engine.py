"""Where the program and the C library are."""

import os
import shutil
import sys
from pathlib import Path

_BUNDLED = Path(__file__).parent / "installed" / "bin" / "costate"

# glibc keeps what is freed, in huge pages. Page faults are otherwise a quarter of a short solve.
_MALLOC = ("hugetlb=1", "top_pad=0x1000000", "mmap_threshold=0x1f00000", "trim_threshold=0x4000000")


class EngineError(RuntimeError):
    """The engine is missing, or it failed for a reason that is not in the job."""


def _which(name: str) -> str | None:
    """An environment that was not activated has its programs beside its Python."""
    return shutil.which(name) or shutil.which(name, path=os.path.dirname(sys.executable))


def program() -> str:
    """The one that COSTATE_PROGRAM names, else that of this package, else that on the PATH."""
    named = os.environ.get("COSTATE_PROGRAM")
    if named and not shutil.which(named):
        raise EngineError(f"COSTATE_PROGRAM is {named}, which is not a program")
    found = shutil.which(named or _BUNDLED) or _which("costate")
    if not found:
        raise EngineError(
            "the program costate is not on the PATH. Install it together with this package, by "
            "`pip install .` at the top of Costate's checkout, or name it in COSTATE_PROGRAM"
        )
    return os.path.realpath(found)


def library() -> str:
    """The library that was built with the program: beside it, or under the same prefix."""
    folder = Path(program()).parent
    for place, pattern in ((folder, ""), (folder.parent, "lib*/"), (folder.parent, "lib/*/")):
        for found in place.glob(f"{pattern}libcostate.so"):
            return str(found)
    raise EngineError(
        f"there is no libcostate.so beside {program()} or under {folder.parent}/lib; "
        "build every target, or install Costate with `pip install .`"
    )


def environment(*, scratch: bool) -> dict[str, str]:
    """The program's. A scratch result is not worth a wait for the disk."""
    ours = {"GLIBC_TUNABLES": ":".join(f"glibc.malloc.{setting}" for setting in _MALLOC)}
    return ours | ({"COSTATE_SYNC": "off"} if scratch else {}) | dict(os.environ)


def launcher(ranks: int) -> list[str]:
    """The words that start a program on that many ranks of this machine or allocation."""
    if ranks == 1:
        return []
    mpirun = _which("mpirun")
    if not mpirun:
        raise EngineError(
            f"ranks={ranks} needs mpirun on the PATH: install openmpi-bin (conda-forge: openmpi)"
        )
    # Open MPI counts cores and not their threads, and would bind two solves to the same ones.
    options = ["--allow-run-as-root", "--oversubscribe", "--bind-to", "none"]
    return [mpirun, *options, "-n", str(ranks)]
