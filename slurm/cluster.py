"""The site's settings, the size of a request, and the call to sbatch."""

import math
import os
import re
import shlex
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

import sbatch_options

FOLDER = Path(__file__).resolve().parent
# The estimates are rough, and leave out start-up, the disk and MPI's own memory.
TIME_FACTOR, START_SECONDS, DISK_MB_A_SECOND = 2, 240, 50
MEMORY_FACTOR, MPI_MB = 1.5, 256

# Inside an allocation, these describe it, and sbatch would hand them to the new job's srun.
OF_THE_ALLOCATION = re.compile(r"SLURM_|SRUN_CPUS_PER_TASK|PMI_|PMIX_(?!MCA_|INSTALL_PREFIX)")
OF_THE_SITE = re.compile(r"SLURM_(CONF|CLUSTERS|JWT|MPI_TYPE|TIME_FORMAT)")


class RefusalError(Exception):
    """One message for the user."""


@dataclass(frozen=True)
class Need:
    minutes: int
    megabytes: int


@dataclass(frozen=True)
class Estimate:
    """The figures of `costate check`."""

    core_seconds: float
    least_seconds: float
    ranks: int
    most_ranks: int
    memory: float
    file_size: float


def log_option(path: Path) -> str:
    """sbatch expands % in a log's name, unless the name holds a backslash, which escapes."""
    special = "\\" if "\\" in str(path) else "%"
    return "--output=" + str(path).replace(special, 2 * special)


def inherited_names() -> list[str]:
    names = sorted(os.environ) if "SLURM_JOB_ID" in os.environ else []
    return [name for name in names if OF_THE_ALLOCATION.match(name) and not OF_THE_SITE.match(name)]


def note(text: str) -> None:
    print(f"submit: {text}", file=sys.stderr)


def ranks_text(ranks: int) -> str:
    return f"{ranks} rank{'s' * (ranks > 1)}"


def site_count(name: str, text: str) -> int:
    if not re.fullmatch("[1-9][0-9]*", text):
        raise RefusalError(f'the site\'s {name} is "{text}"; give a whole number')
    return int(text)


class Cluster:
    def __init__(self, site: str | None, extra_options: list[str], dry_run: bool) -> None:
        self.dry_run = dry_run
        self.submitted: list[str] = []
        self.dropped = inherited_names()
        self.variables = {"COSTATE_SLURM": str(FOLDER)}
        if site:
            self.variables["COSTATE_SITE"] = os.path.abspath(site)
        account, partition, longest, most, *options = self.ask(
            'printf "%s\\0" "$account" "$partition" "$longest_minutes" "$most_chosen_ranks"'
            ' "${sbatch_options[@]}"'
        ).split("\0")[:-1]
        self.longest_minutes = site_count("longest_minutes", longest)
        self.most_chosen_ranks = site_count("most_chosen_ranks", most)
        words = [f"--account={account}"] if account else []
        words += [f"--partition={partition}"] if partition else []
        self.options = sbatch_options.parse(words + options + extra_options)

    def ask(self, script: str, *words: str) -> str:
        """What a line of Bash prints, given the site's settings and modules."""
        script = 'source "$COSTATE_SLURM/common.sh" && load_site >&2 && ' + script
        return self.call(["bash", "-c", script, "site", *words])

    def call(self, words: list[str]) -> str:
        kept = {name: value for name, value in os.environ.items() if name not in self.dropped}
        environment = kept | self.variables
        done = subprocess.run(
            words, env=environment, capture_output=True, text=True, errors="replace", check=False
        )
        if done.returncode:
            raise RefusalError(
                done.stderr.strip().removeprefix("costate: ") or f"{words[0]} failed"
            )
        return done.stdout

    def estimate(self, command: str, job: str, sets: list[str]) -> Estimate:
        printed = self.ask('"$COSTATE" check "$@"', f"--as={command}", job, *sets)
        figures = dict(re.findall(r"^# ([a-z ]+): ([\d.]+)", printed, re.MULTILINE))
        return Estimate(
            float(figures["time"]),
            float(figures["least time"]),
            int(figures["ranks"]),
            int(figures["most ranks"]),
            float(figures["memory"]),
            float(figures["file size"]),
        )

    def size(self, estimate: Estimate, ranks: int) -> Need:
        shared = (estimate.core_seconds - estimate.least_seconds) / ranks
        seconds = TIME_FACTOR * (estimate.least_seconds + shared) + START_SECONDS
        seconds += estimate.file_size / DISK_MB_A_SECOND
        return Need(
            min(math.ceil(seconds / 60), self.longest_minutes),
            math.ceil(MEMORY_FACTOR * estimate.memory + MPI_MB),
        )

    def processors(self) -> float:
        """Those of the partition that a job would go to. A dry run needs no SLURM."""
        named = [option.value for option in self.options if option.means("partition")]
        partition = named[-1] if named else os.environ.get("SBATCH_PARTITION")
        listing = self.ask('unset "${!SINFO_@}"; sinfo --noheader --format="%P %C" || true')
        totals = [
            int(counts.rpartition("/")[2])
            for name, counts in map(str.split, listing.splitlines())
            if (name.rstrip("*") in partition.split(",") if partition else name.endswith("*"))
        ]
        return max(totals, default=math.inf)

    def choose_ranks(self, estimates: list[Estimate], asked: int | None) -> int:
        """Says why, unless it is what was asked. Options that place the tasks are obeyed."""
        if not estimates or any(option.places_tasks for option in self.options):
            return asked or 1
        most = max(estimate.most_ranks for estimate in estimates)
        if asked and asked > most:
            note(
                f"asking for {ranks_text(most)}, since more would idle; --exact keeps your {asked}"
            )
        if asked:
            return min(asked, most)
        suited = max(estimate.ranks for estimate in estimates)
        ranks = min(suited, self.most_chosen_ranks)
        ranks = int(min(ranks, self.processors())) if ranks > 1 else 1
        limited = f", though {suited} would suit the job" if ranks < suited else ""
        note(f"asking for {ranks_text(ranks)}{limited}; -n chooses another number")
        return ranks

    def submit(self, need: Need, options: list[str], script: str, *arguments: str) -> str:
        """The job's number. The site's and the user's options come last, and so win."""
        given = [option for option in self.options if script != "gather" or not option.is_shape]
        chosen = sbatch_options.parse(options) + given
        words = ["sbatch", "--parsable", "--export=ALL", f"--time={need.minutes}"]
        words += memory_option(need, chosen)
        words += [word for option in chosen for word in option.words]
        words += [str(FOLDER / f"{script}.sbatch"), *arguments]
        if self.dry_run:
            unset = [f"--unset={name}" for name in self.dropped]
            print(shlex.join(["env", *unset, *map("=".join, self.variables.items()), *words]))
            self.submitted.append(f"JOB{len(self.submitted) + 1}")
        else:
            self.submitted.append(self.call(words).strip().split(";")[0])
            print(f"Submitted {script} {self.submitted[-1]}", flush=True)
        return self.submitted[-1]

    def withdraw(self) -> None:
        """Cancels what this command has submitted."""
        if self.submitted and not self.dry_run:
            self.dropped += [name for name in os.environ if name.startswith("SCANCEL_")]
            self.call(["scancel", *self.submitted])
            print(f"Cancelled {' '.join(self.submitted)}", flush=True)


def memory_option(need: Need, options: list[sbatch_options.Option]) -> list[str]:
    """On whole nodes, SLURM would multiply a rank's memory by all of a node's processors."""
    if any(option.sets_memory for option in options):
        return []
    whole = any(option.takes_whole_nodes for option in options)
    return ["--mem=0" if whole else f"--mem-per-cpu={need.megabytes}M"]
