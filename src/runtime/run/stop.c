/* The reasons to stop early: signals and time limits. */
#include <errno.h>
#include <math.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "runtime/run/internal.h"

static const double LONGEST_MARGIN = 60, SHORTEST_MARGIN = 5; /* seconds before SLURM's end */

static volatile sig_atomic_t caught;

static void note_signal(int number) {
    caught = number;
}

/* With XFSZ ignored, a limit on file size is reported as a full disk is. */
Status run_catch_signals(void) {
    struct sigaction always = {.sa_handler = note_signal, .sa_flags = SA_RESTART}, once = always;
    once.sa_flags |= SA_RESETHAND;
    if (sigaction(SIGUSR1, &always, NULL) == 0 && sigaction(SIGTERM, &always, NULL) == 0 &&
        sigaction(SIGINT, &once, NULL) == 0 && signal(SIGXFSZ, SIG_IGN) != SIG_ERR)
        return OK;
    return FAIL(FAILED, "cannot catch signals: %s", strerror(errno));
}

bool stop_is_signalled(void) {
    return caught != 0;
}

void stop_set_deadline(Run *run) {
    run->deadline = run->options.time_limit > 0 ? run->options.time_limit : INFINITY;
    const char *text = getenv("SLURM_JOB_END_TIME");
    double end = text ? strtod(text, NULL) : 0, left = end - (double)time(NULL);
    /* A time in the past is left over from another job, or the limit has since been raised. */
    if (!(left > 0)) return;
    double margin = fmin(fmax(left / 10, SHORTEST_MARGIN), LONGEST_MARGIN);
    double slurm_deadline = clock_seconds() + left - margin;
    run->slurm_ends_first = slurm_deadline < run->deadline;
    run->deadline = fmin(run->deadline, slurm_deadline);
}

bool stop_is_late(const Run *run) {
    return run->store && clock_seconds() >= run->deadline;
}

Status stop_vote(Run *run, Status status, double *seconds, bool *stop) {
    bool wish = run->options.path && run->advanced && (caught || stop_is_late(run));
    double votes[] = {status != OK, wish, *seconds};
    TRY(shard_largest(votes, LENGTH(votes)));
    *stop = votes[1] > 0;
    *seconds = votes[2];
    return votes[0] > 0 ? shard_agree(status) : OK;
}

static const char *reason(const Run *run, int signal_number) {
    if (signal_number == SIGUSR1) return "on signal USR1";
    if (signal_number == SIGTERM) return "on signal TERM";
    if (signal_number == SIGINT) return "on signal INT";
    return run->slurm_ends_first ? "ahead of the SLURM job's end" : "at the time limit";
}

Status stop_conclude(Run *run) {
    double signal_number = caught;
    TRY(shard_largest(&signal_number, 1));
    TRY(timing_record(run));
    return shard_agree(FAIL(STOPPED,
                            "stopped %s, with the work so far saved. Run the same command "
                            "again%s to finish %s",
                            reason(run, (int)signal_number),
                            run->options.force ? ", without --force," : "", run->options.path));
}
