"""`solve` and `backtest`: the program, run on a job from Python."""

import contextlib
import hashlib
import os
import shutil
import signal
import subprocess
import sys
import tempfile
import warnings
import zlib
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from . import engine
from .engine import EngineError
from .jobs import Job, WrittenJob
from .progress import Progress, reporting
from .result import PathLike, Result, ResultWarning

_BAD_INPUT, _FLAGGED, _STOPPED = 2, 3, 75
_PREFIX, _NOTE = "costate: ", "costate: note: "
_RESUME = "The work so far is saved, and the same call resumes it."


class JobWarning(UserWarning):
    """The engine's remark on how it read the job or its data."""


def solve(
    job: Job,
    changes: Mapping[str, Any] | None = None,
    *,
    output: PathLike | None = None,
    force: bool = False,
    ranks: int = 1,
    launcher: Sequence[str] | None = None,
    progress: bool | Progress | None = None,
) -> Result:
    """Run a job, which is a mapping or a YAML file, as `costate run` does.

    Wherever the job takes data or a file, it may hold a Series, a DataFrame or an array.

    changes   Replaces keys, as {"investor.horizon": 10}. None removes one.
    output    Keeps the result in this file; `force` replaces that of another job.
    ranks     Processes under mpirun. `launcher`, such as ["srun", "--mpi=pmix"], stands for both.
    progress  False hides the bar. A function gets (stage, done, total) in its place.

    Ctrl-C stops the run, and the same call resumes it. A bad job raises `JobError`.
    """
    return _Run("run", output, force, _launch(ranks, launcher), progress).perform(job, changes)


def backtest(
    job: Job,
    changes: Mapping[str, Any] | None = None,
    *,
    output: PathLike | None = None,
    force: bool = False,
    ranks: int = 1,
    launcher: Sequence[str] | None = None,
    progress: bool | Progress | None = None,
) -> Result:
    """Walk forward through a history, as `costate backtest` does. The arguments are `solve`'s."""
    return _Run("backtest", output, force, _launch(ranks, launcher), progress).perform(job, changes)


def _launch(ranks: int, launcher: Sequence[str] | None) -> list[str]:
    if ranks != int(ranks) or ranks < 1:
        raise ValueError(f"ranks must be a whole number from 1 up, not {ranks!r}")
    if launcher is None:
        return engine.launcher(int(ranks))
    if isinstance(launcher, str) or ranks != 1:
        raise ValueError("launcher is a list of words, which give the ranks too")
    return list(launcher)


class _Run:
    """One call. Its folder holds the job's tables, and the result if the user named no output."""

    def __init__(
        self,
        command: str,
        output: PathLike | None,
        force: bool,
        launcher: list[str],
        progress: bool | Progress | None,
    ) -> None:
        self.words = [*launcher, engine.program(), command]
        self.folder = Path(tempfile.mkdtemp(prefix="costate-")).resolve()
        self.kept = output is not None
        self.output = self.folder / "result" / "result.h5" if output is None else Path(output)
        self.force = force
        self.progress = progress
        self.lines: list[str] = []  # of standard error, without the progress

    def perform(self, job: Job, changes: Mapping[str, Any] | None) -> Result:
        result = None
        try:
            written = WrittenJob(job, changes, self.folder)
            code = self._attempt(written) if self.kept else self._attempt_unnamed(written)
            self._explain(code, written)
            result = Result(self.output)
        finally:
            if result is None or self.kept:
                shutil.rmtree(self.folder)
        result.labels = written.labels
        if not self.kept:
            for table in written.tables:
                table.path.unlink()
            result.own_folder(self.folder)
        if result.problems:
            warnings.warn(" ".join(result.problems), ResultWarning, stacklevel=3)
        return result

    def _attempt_unnamed(self, job: WrittenJob) -> int:
        """Stopped work waits in the temporary folder, under the job's checksum."""
        home, code = self.output.parent, _STOPPED
        if any(self.folder.parent.glob(self._stash(job, "*").name)):
            with contextlib.suppress(FileNotFoundError):
                stash = self._stash(job)
                if stash.lstat().st_uid == os.getuid():
                    stash.rename(home)
        resumes = home.exists()
        home.mkdir(mode=0o700, exist_ok=True)
        try:
            first = self._attempt(job)
            # The engine refuses work that another build began, or whose input files have changed.
            self.force = resumes and first == _BAD_INPUT
            code = self._attempt(job) if self.force else first
        finally:
            if code == _STOPPED and self.output.exists():
                with self.output.open("rb") as stopped:
                    os.fsync(stopped.fileno())
                with contextlib.suppress(OSError):  # a twin call has left its work there
                    home.rename(self._stash(job))
        return code

    def _stash(self, job: WrittenJob, data: str | None = None) -> Path:
        """The tables are slow to sum, so the rest of the job has a checksum of its own."""
        text = repr((os.getuid(), self.words[-1], job.path, job.text, job.sets))
        name = hashlib.sha256(text.replace(str(self.folder), "").encode()).hexdigest()[:16]
        if data is None:
            data = f"{hash(tuple(zlib.crc32(t.path.read_bytes()) for t in job.tables)):x}"
        return self.folder.parent / f"costate-stopped-{name}-{data}"

    def _attempt(self, job: WrittenJob) -> int:
        words = [*self.words, job.path, "-o", str(self.output), "--quiet", "--progress"]
        words += [f"--set={change}" for change in job.sets] + ["--force"] * self.force
        source = self.folder / "job.yaml"
        source.write_text(job.text or "", encoding="utf-8")
        self.lines = []
        # In a session of its own, the program gets no Ctrl-C, which would make mpirun kill it.
        with (
            source.open("rb") as text,
            reporting(self.progress) as report,
            subprocess.Popen(
                words,
                stdin=text,
                stdout=subprocess.PIPE,
                stderr=subprocess.STDOUT,
                encoding="utf-8",
                errors="replace",
                env=engine.environment(scratch=not self.kept),
                start_new_session=True,
            ) as process,
        ):
            try:
                for line in process.stdout or ():
                    self._hear(line.rstrip("\n"), report)
                return process.wait()
            except BaseException:
                self._stop(process)
                raise

    def _hear(self, line: str, report: Progress) -> None:
        if line.startswith("progress "):
            _, done, total, stage = line.split(" ", 3)
            report(stage, float(done), float(total))
        else:
            self.lines.append(line)

    def _stop(self, process: "subprocess.Popen[str]") -> None:
        """USR1 has the ranks save their work. A second Ctrl-C does not wait for that."""
        try:
            process.send_signal(signal.SIGUSR1)
            process.communicate()
        except KeyboardInterrupt:
            process.send_signal(signal.SIGKILL if len(self.words) == 2 else signal.SIGTERM)
            process.communicate()
        if process.returncode == _STOPPED:
            resume = _RESUME.replace("call", "call, without force,") if self.force else _RESUME
            print(f"\nStopped. {resume}", file=sys.stderr)

    def _explain(self, code: int, job: WrittenJob) -> None:
        for line in self.lines:
            if line.startswith(_NOTE):
                warnings.warn(job.translate(line.removeprefix(_NOTE)), JobWarning, stacklevel=4)
        if code in (0, _FLAGGED):
            return
        said = [line for line in self.lines if not line.startswith(_NOTE)]
        ours = [i for i, line in enumerate(said) if line.startswith(_PREFIX)]
        if not ours:
            raise EngineError("\n".join([f"{self.words[0]} ended with status {code}", *said]))
        # mpirun frames its own remarks in lines of dashes.
        message = "\n".join(said[ours[0] :]).removeprefix(_PREFIX).partition("\n------")[0]
        if code == _BAD_INPUT:
            raise job.error(message.replace("--force", "force=True"))
        if code == _STOPPED:
            raise EngineError(f"The run {message.partition(',')[0]}. {_RESUME}")
        raise EngineError(job.translate(message))
