"""The submit command and the batch scripts, on the private cluster of slurm_cluster.sh."""

import csv
import os
import shlex
import shutil
import subprocess
from concurrent.futures import ThreadPoolExecutor

import h5py
import pytest
from resuming import (
    DEFAULT_JOBS,
    FINISHED,
    children,
    contents,
    differences,
    stage_of,
    until,
    write_job,
)
from support import COSTATE, ROOT, costate, launch

SUBMIT = ROOT / "slurm" / "submit"
ENVIRONMENT = os.environ | {"COSTATE": str(COSTATE), "OMPI_MCA_mpi_yield_when_idle": "1"}
SMALL = ["--set=policy.train.epochs=5", "--set=improve.epochs=5", "--set=harvest.tolerance=1e-3"]
SLOW = [*SMALL, "--set=states.count=400", "--set=harvest={paths: 16384, steps: 8}"]
TINY = ["--set=policy=null", "--set=improve=false", "--set=evaluate=false", "--set=states.count=2"]
TINY += ["--set=constraints=null", "--set=harvest={paths: 256, steps: 4}"]
ENDLESS = [*TINY, "--set=states.count=2000", "--set=harvest={paths: 1e7}"]
NOT_ENDED = [["PENDING", "0"], ["RUNNING", "0"]]
THREE_NODES = ["-n", "3", "--sbatch=--nodes=3"]
needs_h5dump = pytest.mark.skipif(not shutil.which("h5dump"), reason="h5dump is not installed")


class Cluster:
    def __init__(self, first_process):
        self.enter = ["nsenter", "--target", first_process, "--net", "--mount", "--uts", "--pid"]

    def __call__(self, *words, **options):
        environment = ENVIRONMENT | {"SLURM_CONF": "/run/cluster/slurm.conf"}
        return launch(*self.enter, *words, env=environment, timeout=60, **options)

    def submit(self, *words):
        return self(SUBMIT, *words).stdout.split()[2]

    def field(self, number, name):
        return self("squeue", "-h", "-t", "all", "-j", number, "-O", name).stdout.strip()

    def drain(self):
        until(lambda: not self("squeue", "-h").stdout, seconds=120, pause=0.3)

    def shell(self, options, *commands):
        """Runs the commands, until one fails, in the shell of `srun --pty`."""
        script = " && ".join(shlex.join(map(str, words)) for words in commands) + " && true"
        words = ["srun", "--mpi=pmix", *map(str, options), "--pty", "bash", "-c", script]
        in_terminal = ["script", "--quiet", "--return", "--command", shlex.join(words), os.devnull]
        return self("timeout", "-s", "KILL", "20", *in_terminal, stdin=subprocess.DEVNULL).stdout


@pytest.fixture(scope="module")
def daemons():
    words = [ROOT / "tests/slurm/slurm_cluster.sh", "sh", "-c", "echo ready; cat"]
    pipes = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
    with subprocess.Popen(words, text=True, **pipes) as script:
        if not script.stdout.readline():
            reason = script.stderr.read()
            assert script.wait() == 77, reason
            pytest.skip(reason.strip())
        yield Cluster(str(children(children(script.pid)[0])[0]))


@pytest.fixture
def cluster(daemons):
    yield daemons
    daemons("scancel", "--me")


@pytest.fixture
def folder(tmp_path):
    path = tmp_path / "it's 100%j; $(touch x) *"
    path.mkdir()
    return path


@pytest.fixture
def job(folder):
    return write_job(folder)


def alone(job, *sets):
    path = job.with_name("alone.h5")
    costate("run", job, "-o", path, "--force", *sets, status=FINISHED)
    return contents(path)


def site_file(folder, text):
    (folder / "site").write_text(text)
    return f"--site={folder / 'site'}"


def table(folder):
    with (folder / "table.csv").open(newline="") as file:
        return list(csv.DictReader(file))


def dry_run(*words, submit=SUBMIT, env=ENVIRONMENT, status=0):
    done = launch(submit, *words, "--dry-run", env=env, status=status)
    return done.stderr if status else [shlex.split(line) for line in done.stdout.splitlines()]


def option(words, name):
    return [word.partition("=")[2] for word in words if word.startswith(f"--{name}=")][-1]


def stand_in(folder, memory=100, ranks=1, most=1):
    """A program whose check gives these figures."""
    figures = {"time": 1, "least time": 1, "ranks": ranks, "most ranks": most}
    figures |= {"memory": memory, "file size": 1}
    program = folder / "costate"
    lines = "".join(f"echo '# {name}: {value}'\n" for name, value in figures.items())
    program.write_text("#!/bin/sh\n" + lines)
    program.chmod(0o755)
    return program


def test_no_rank_is_asked_for_that_would_idle(job, folder):
    def ask(*words, kind="job"):
        words = [kind, job, "-o", folder / "o", *words, "--dry-run"]
        done = launch(SUBMIT, *words, env=ENVIRONMENT)
        return int(option(shlex.split(done.stdout.splitlines()[0]), "ntasks")), done.stderr

    large = ["--set=states.count=1e5", "--set=harvest={paths: 1e5}"]
    assert ask(*TINY) == (1, "submit: asking for 1 rank; -n chooses another number\n")
    ranks, said = ask(*TINY, "-n", 128)
    assert ranks == 1 and "idle; --exact keeps your 128" in said
    assert ask(*TINY, "-n", 128, "--exact") == ask(*TINY, "-n", 128, "--sbatch=-N4") == (128, "")
    assert ask(*large, "-n", 128) == (128, "")
    assert ask(*large, "-n", 128, "--command=train")[0] < 128
    ranks, said = ask(*large, site_file(folder, "most_chosen_ranks=2"))
    assert ranks == 2 and "would suit the job" in said
    if shutil.which("h5dump"):
        assert ask(large[1], "--vary", "states.count", 1, 10000, "-n", 128, kind="sweep")[0] == 128


def test_chosen_ranks_fit_the_partition(cluster, job, folder):
    program = stand_in(folder, ranks=64, most=64)
    words = ["job", job, "-o", folder / "o.h5", "--sbatch=--hold"]
    number = cluster("env", f"COSTATE={program}", SUBMIT, *words).stdout.split()[2]
    assert cluster.field(number, "NumTasks") == "12"


@pytest.mark.slow
def test_a_default_job_is_requeued_in_its_training(cluster, folder):
    job, out = write_job(folder, DEFAULT_JOBS["many assets"]), folder / "out.h5"
    longer = "--set=policy.train.epochs=2000"
    number = cluster.submit("job", job, "-o", out, *THREE_NODES, longer)
    until(lambda: stage_of(out))
    cluster("scancel", "--signal=USR1", number)
    expected = alone(job, longer)
    cluster.drain()
    assert cluster.field(number, "RestartCnt") == "1"
    assert not differences(out, expected)


def test_a_request_follows_the_estimate_and_the_site(job, folder):
    site = folder / "site"
    site.write_text("account='a b'\nlongest_minutes=100000\n")
    large = ["--set=states.count=1e6", "--set=harvest={paths: 1e6}"]
    seconds = float(costate("check", job, *large).stdout.split("# time: ")[1].split()[0])
    for ranks in (2, 20):
        (words,) = dry_run("job", job, "-o", folder / "o.h5", "-n", ranks, "--site", site, *large)
        assert seconds / ranks < 60 * int(option(words, "time")) < 3 * seconds / ranks + 300
    assert option(words, "account") == "a b" and str(job) in words
    (words,) = dry_run("job", job, "-o", folder / "o.h5", "--set=states.count=1e8", large[1])
    assert option(words, "time") == "1440"
    assert sorted(os.listdir(folder)) == ["job.yaml", "site"]


def test_installed_scripts_find_the_program(job, folder):
    shutil.copytree(ROOT / "slurm", folder / "share/costate/slurm")
    (folder / "bin").mkdir()
    (folder / "bin/costate").symlink_to(COSTATE)
    submit, bare = folder / "share/costate/slurm/submit", {"PATH": os.defpath}
    (words,) = dry_run("job", job, "-o", folder / "o.h5", submit=submit, env=bare)
    assert str(submit.with_name("job.sbatch")) in words


@needs_h5dump
def test_mistakes_are_refused_before_submitting(job, folder):
    sweep = ["sweep", job, "-o", folder / "sweep"]
    for words, cause in [
        ([*sweep, "--vary", "investor.horizon", "1", "-1"], "with investor.horizon=-1"),
        ([*sweep, "--vary", "investor.horizon"], "--vary KEY VALUE"),
        ([*sweep, "--seeds", *range(200), "--vary", "a", *range(200)], "40000 members"),
        (["sweep", job, "-o", folder, "--seeds", "1"], "not empty"),
        (["job", job, "-o", folder / "absent/o.h5"], "a folder that exists"),
        (["job", job, "-o", folder / "o.h5", "--site", folder / "absent"], "No such file"),
    ]:
        errors = dry_run(*words, status=2)
        assert cause in errors and errors.count("\n") == 1


def test_a_default_job_on_three_nodes(cluster, folder):
    job, out = write_job(folder, DEFAULT_JOBS["many assets"]), folder / "out.h5"
    cluster.submit("job", job, "-o", out, "-n", "5", "--sbatch=--nodes=3")
    cluster.drain()
    assert not differences(out, alone(job))


def test_a_job_on_three_nodes(cluster, job, folder):
    out = folder / "a\\b.h5"
    number = cluster.submit("job", job, "-o", out, *THREE_NODES, *SMALL)
    cluster.drain()
    assert cluster.field(number, "State,NumNodes").split() == ["COMPLETED", "3"]
    assert "on 3 ranks" in (folder / "a\\b.h5.log").read_text()
    assert not differences(out, alone(job, *SMALL))


def test_ranks_that_share_a_node_all_start(cluster, job, folder):
    """With Open MPI's wait for addresses put last, about half of these failed."""
    words = ["srun", "--mpi=pmix", "--ntasks=4", "--wait=10", COSTATE, "run", job, "--set=seed=x"]
    with ThreadPoolExecutor(3) as pool:
        runs = pool.map(lambda i: cluster(*words, "-o", folder / f"{i}.h5", status=2), range(6))
        assert all("'x' is not" in run.stderr for run in runs)


@pytest.mark.slow
def test_no_rank_is_lost_at_the_start_on_busy_nodes(cluster, job, folder):
    """With Open MPI 4's own settings, about one start in a hundred lost a rank."""
    words = ["srun", "--mpi=pmix", "--nodes=3", "--wait=10", COSTATE, "run", job, "--set=seed=x"]
    with ThreadPoolExecutor(4) as pool:
        runs = pool.map(lambda i: cluster(*words, "-o", folder / f"{i}.h5", status=2), range(400))
        assert all("'x' is not" in run.stderr for run in runs)


def test_a_signalled_job_is_requeued_and_a_cancelled_one_is_not(cluster, job, folder):
    out, log = folder / "out.h5", folder / "out.h5.log"
    number = cluster.submit("job", job, "-o", out, *THREE_NODES, *SLOW)
    until(lambda: stage_of(out))
    cluster("scancel", number)
    cluster.drain()
    assert cluster.field(number, "State") == "CANCELLED"
    log.unlink()
    out.unlink()
    number = cluster.submit("job", job, "-o", out, "--force", *THREE_NODES, *SLOW)
    until(lambda: stage_of(out))
    cluster("scancel", "--batch", "--signal=USR1", number)
    with h5py.File(out, locking=False) as file:
        first_attempt = file["timing"].attrs["run_id"]
    expected = alone(job, *SLOW)
    cluster.drain()
    assert cluster.field(number, "State,RestartCnt").split() == ["COMPLETED", "1"]
    assert log.read_text().count("stopped on signal USR1") == 1
    assert not differences(out, expected)
    with h5py.File(out) as file:
        assert file["timing"].attrs["run_id"] == first_attempt


def test_costate_is_given_the_time_left(cluster, folder):
    site, log = folder / "site", folder.parent / "log"
    site.write_text("launcher=(echo)\n")
    script = [f"COSTATE_SLURM={SUBMIT.parent}", f"COSTATE_SITE={site}", "sbatch", f"--output={log}"]
    for limit in ("10", "1-08:09:00", "UNLIMITED"):
        cluster("env", *script, f"--time={limit}", SUBMIT.with_name("job.sbatch"), limit)
    cluster.drain()
    given = {line.split()[-1]: line.split() for line in log.read_text().splitlines()}
    assert option(given["10"], "time-limit").split(":")[0] in ("8", "9")
    assert option(given["1-08:09:00"], "time-limit").split(":")[0] in ("1926", "1927")
    assert len(given["UNLIMITED"]) == 2


@needs_h5dump
def test_a_sweep_gathers_every_member(cluster, job, folder):
    study, vary = folder / "sweep", ["--vary", "investor.risk_aversion", "2", "=1+1"]
    words = ["sweep", job, "-o", study, *vary, "--keep-invalid", *THREE_NODES, *SMALL]
    cluster.submit(*words, "--seeds", "1", "2")
    cluster.drain()
    rows = table(study)
    assert [row["ending"] for row in rows] == ["done", "done", "failed", "failed"]
    assert rows[3]["investor.risk_aversion"] == "'=1+1" and "risk_aversion" in rows[3]["message"]
    for row in rows[:2]:
        sets = [*SMALL, "--set=investor.risk_aversion=2", f"--set=seed={row['seed']}"]
        assert not differences(study / row["file"], alone(job, *sets))
        with h5py.File(study / row["file"]) as file:
            assert float(row["evaluation/return actor"]) == file["evaluation/return"][0]
            errors = file["decoded/weights_se"][...]
            assert float(row["mean decoded/weights_se"]) == pytest.approx(errors.mean(), 1e-12)
    assert "another study" in dry_run(*words, "--seeds", "3", status=2)


@needs_h5dump
def test_a_weak_scaling_study_with_a_requeued_member(cluster, job, folder):
    study, site = folder / "weak", folder / "site"
    site.write_text(
        "if [[ $SLURM_NTASKS == 2 && -z $SLURM_RESTART_COUNT ]]; then\n"
        "    launcher=(sh -c 'exit 75')\nfi\n"
    )
    words = ["scaling", job, "-o", study, "--site", site, *SMALL]
    cluster.submit(*words, "-n", "2", "1", "--weak", "states.count=5")
    cluster.drain()
    two, one = table(study)
    assert [(row["ranks"], row["states.count"]) for row in (one, two)] == [("1", "5"), ("2", "10")]
    ratio = float(one["run_seconds"]) / float(two["run_seconds"])
    assert float(two["efficiency"]) == pytest.approx(ratio)


@pytest.mark.parametrize("interface", ["none", "pmi2"])
def test_a_wrong_launcher_names_the_remedy(cluster, job, folder, interface):
    words = ["srun", "--nodes=3", f"--mpi={interface}", COSTATE, "run", job, "-o", folder / "o.h5"]
    errors = cluster("timeout", "20", *words, status=2).stderr
    assert errors.count("costate:") == errors.count("srun --mpi=pmix") == 1
    assert os.listdir(folder) == ["job.yaml"]


@pytest.mark.parametrize("tasks", [1, 2])
def test_commands_in_an_interactive_shell_leave_it_alive(cluster, job, folder, tasks):
    run = [COSTATE, "run", job, "-q", *TINY, "-o"]
    printed = cluster.shell(
        ["-n", tasks],
        [COSTATE, "--version"],
        [*run, folder / "a.h5"],
        [*run, folder / "b.h5"],
        [SUBMIT, "job", job, "-o", folder / "c.h5", "--dry-run"],
        ["echo", "alive"],
    )
    assert "alive" in printed
    assert not differences(folder / "a.h5", contents(folder / "b.h5"))


def test_ranks_still_join_from_a_shell_and_after_a_check(cluster, job, folder):
    run = [COSTATE, "run", job, "-q", *TINY, "-o"]
    script = " && ".join(
        shlex.join(map(str, words)) for words in ([COSTATE, "check", job], [*run, folder / "a.h5"])
    )
    step = ["srun", "--overlap", "--mpi=pmix", "-n2", "bash", "-c", script]
    first_task = ["bash", "-c", '((SLURM_PROCID)) || exec "$@"', "-"]
    cluster.shell(["-n2"], [*first_task, *step])
    with h5py.File(folder / "a.h5") as file:
        assert file.attrs["ranks"] == 2


def test_a_job_inherits_nothing_from_the_allocation_that_submits_it(cluster, job, folder):
    submit = [SUBMIT, "job", job, *TINY, "-n", "2", "--exact", "-o"]
    salloc = ["salloc", "--mem=1G", "--ntasks-per-node=1"]
    cluster(*salloc, *submit, folder / "salloc.h5")
    cluster.shell(["--mem=1G", "--cpu-bind=map_cpu:0"], [*submit, folder / "srun.h5"])
    sbatch = ["sbatch", "-n2", "--mem-per-cpu=400", f"--output={folder.parent}/log"]
    by_hand = [SUBMIT.with_name("job.sbatch"), "run", job, *TINY, "-o", folder / "sbatch.h5"]
    cluster("env", f"COSTATE_SLURM={SUBMIT.parent}", *salloc[:2], *sbatch, *by_hand)
    cluster.drain()
    for name in ("salloc.h5", "srun.h5", "sbatch.h5"):
        with h5py.File(folder / name) as file:
            assert (file.attrs["complete"], file.attrs["ranks"]) == (1, 2)


@needs_h5dump
def test_a_scaling_study_fits_on_whole_nodes(cluster, job, folder):
    """A rank needs over a quarter of a node's memory, and a node has four processors."""
    program = stand_in(folder, memory=2000)
    study = ["scaling", job, "-o", folder / "study", "-n", "1"]
    assert "Submitted gather" in cluster("env", f"COSTATE={program}", SUBMIT, *study).stdout


@needs_h5dump
def test_the_gathering_step_keeps_its_shape_and_waits_for_the_members(cluster, job, folder):
    site = site_file(folder, "sbatch_options=(--nodes 2 --mem 1G --comment 'a b' -c2 --hold)")
    earlier = cluster("sbatch", "--parsable", "--hold", "--wrap=true").stdout.strip()
    options = [site, "--sbatch=-d", f"--sbatch=afterany:{earlier}", "--sbatch=--ntasks 2"]
    printed = cluster(SUBMIT, "sweep", job, "-o", folder / "s", "--seeds", "1", *options).stdout
    members, gather = printed.split()[2::3]
    shape = "NumNodes,NumCPUs,MinMemory,Comment"
    assert cluster.field(members, shape).split() == ["2", "4", "1G", "a", "b"]
    assert cluster.field(gather, shape).split() == ["1", "1", "1G", "a", "b"]
    assert cluster.field(members, "Dependency:40").startswith(f"afterany:{earlier}(")
    assert cluster.field(gather, "Dependency:40").startswith(f"afterany:{members}_")


@needs_h5dump
def test_a_refused_study_changes_nothing(cluster, job, folder):
    study = folder / "study"
    sweep = [SUBMIT, "sweep", job, "-o", study, "--seeds", "1", *TINY]
    cluster(*sweep)
    cluster.drain()
    before = {path: path.read_bytes() for path in study.iterdir()}
    assert before[study / "0.status"] == b"0\n"
    cluster(*sweep, "--mean=states/wealth", "--sbatch=--partition=absent", status=2)
    assert {path: path.read_bytes() for path in study.iterdir()} == before
    too_wide = ["-n", "1", "99", "--sbatch=--nodes=1", "--sbatch=--hold"]
    printed = cluster(SUBMIT, "scaling", job, "-o", folder / "new", *too_wide, status=2).stdout
    assert "Cancelled" in printed
    assert not cluster("squeue", "-h").stdout and not os.listdir(folder / "new")
    moved = folder.rename(folder.with_name("moved"))
    dry_run("sweep", moved / job.name, "-o", moved / study.name, "--seeds", "1", *TINY)


def test_a_filtered_or_failing_queue_loses_neither_limit_nor_requeue(cluster, job, folder):
    """Each program fails the first time that a job calls it."""
    site = site_file(
        folder,
        'flaky() { ! mkdir /run/cluster/$SLURM_JOB_ID.$1 2>/dev/null && command "$@"; }\n'
        'squeue() { flaky squeue "$@"; }\nscontrol() { flaky scontrol "$@"; }\n'
        "launcher=(sh -c 'echo \"$@\"; exit 75')\n",
    )
    submit = [SUBMIT, "job", job, "-o", folder / "o.h5", site]
    number = cluster("env", "SQUEUE_NAMES=other", *submit).stdout.split()[2]
    until(lambda: cluster.field(number, "State,RestartCnt").split() not in NOT_ENDED, pause=0.2)
    assert "--time-limit=" in (folder / "o.h5.log").read_text()
    assert cluster.field(number, "RestartCnt") == "1"


@pytest.mark.parametrize("known", [True, pytest.param(False, marks=pytest.mark.slow)])
def test_pre_emption_follows_the_mode_of_the_site(cluster, job, folder, known):
    """Where the script cannot learn the mode, as under preempt/qos, it waits for SLURM."""
    hidden = 'scontrol() { [[ $2 == config ]] || command scontrol "$@"; }'
    site, numbers = site_file(folder, "" if known else hidden), {}
    for mode in ("cancel", "requeue"):
        where = [f"--sbatch=--partition={mode}", "--sbatch=--exclusive", "-n1", site]
        numbers[mode] = cluster.submit("job", job, "-o", folder / f"{mode}.h5", *ENDLESS, *where)
    until(lambda: all(stage_of(folder / f"{mode}.h5") for mode in numbers))
    urgent = ["--partition=urgent", "--nodes=3", "--exclusive", "--output=/dev/null"]
    cluster("sbatch", *urgent, "--wrap=sleep 100")
    for mode, number in numbers.items():
        until(
            lambda n=number: cluster.field(n, "State") not in ("RUNNING", "SIGNALING"),
            seconds=120,
            pause=0.2,
        )
        assert "stopped on signal TERM" in (folder / f"{mode}.h5.log").read_text()
    assert cluster.field(numbers["cancel"], "RestartCnt") == "0"
    assert cluster.field(numbers["requeue"], "RestartCnt") == "1"
