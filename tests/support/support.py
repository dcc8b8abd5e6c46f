"""How the tests find and launch the programs that were built."""

import os
import subprocess
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("COSTATE_BUILD", ROOT / "build")).resolve()
COSTATE = BUILD / "costate"


def launcher(ranks):
    """The words that start a program on that many ranks; none for 0."""
    if not ranks:
        return []
    return ["mpirun", "--allow-run-as-root", "--oversubscribe", "-n", str(ranks)]


def launch(program, *arguments, ranks=0, status=0, **options):
    """Run a program, and hold it to an exit status (or one of several) unless that is None."""
    words = [*launcher(ranks), str(program), *map(str, arguments)]
    options.setdefault("timeout", 600)
    done = subprocess.run(words, capture_output=True, text=True, check=False, **options)
    if status is not None:
        allowed = status if isinstance(status, tuple) else (status,)
        assert done.returncode in allowed, f"{words}\n{done.stdout}\n{done.stderr}"
    return done


def costate(*arguments, **options):
    return launch(COSTATE, *arguments, **options)
