/* What each command does. */
#include <stdio.h>
#include <string.h>

#include "backtest/stages.h"
#include "cli/members.h"
#include "diffusion/stages/stages.h"
#include "portfolio/stages/stages.h"
#include "runtime/wording.h"

/* The last is the default. */
static const Family *const FAMILIES[] = {&DIFFUSION_FAMILY, &BACKTEST_FAMILY, &PORTFOLIO_FAMILY};
static const size_t LAST_FAMILY = LENGTH(FAMILIES) - 1;

/* Reads the job, and finds its place in FAMILIES. */
static Status read_job(const Arguments *arguments, Session *session, size_t *index) {
    TRY(job_read(session->arena, arguments->input, arguments->sets, arguments->set_count,
                 &session->job));
    while (*index < LAST_FAMILY && !job_has(session->job, FAMILIES[*index]->section) &&
           strcmp(session->command, FAMILIES[*index]->section) != 0)
        ++*index;
    bool backtests = FAMILIES[*index] == &BACKTEST_FAMILY;
    if (backtests && job_has(session->job, SWEEP_KEY))
        return JOB_FAIL(session->job, SWEEP_KEY, "in a backtest this belongs under backtest");
    for (size_t v = 0; v < arguments->varied_count; v++) {
        const Variation *varied = &arguments->varied[v];
        TRY(job_vary(session->job, backtests ? "backtest." SWEEP_KEY : SWEEP_KEY, varied->key,
                     varied->values, varied->count));
    }
    return OK;
}

static void print_progress(const char *path, const RunState *state) {
    printf("%s is unfinished: %s.\n", path,
           state->running ? "it is running" : "it has stopped, and the same command resumes it");
    if (!*state->stage || !(state->total > 0)) return;
    printf("Stage %s: %.0f of %.0f (%.0f%%)", state->stage, state->done, state->total,
           100 * state->done / state->total);
    if (state->running && state->rate > 0)
        printf(", about %s left", duration_text((state->total - state->done) / state->rate).text);
    printf("\n");
}

/* Prints the summary of a finished output, or the progress of an unfinished one. */
static Status show_output(const char *path, bool verbose) {
    SCRATCH(arena);
    Store *store = NULL;
    RunState state;
    TRY(store_open(&arena, path, false, &store));
    TRY(run_check_format(store));
    TRY(run_inspect(&arena, store, &state));
    if (!state.complete) {
        print_progress(path, &state);
        return OK;
    }
    size_t index = 0;
    char *summary = NULL;
    while (index < LAST_FAMILY && !store_has(store, FAMILIES[index]->section)) index++;
    TRY(driver_summarise(&arena, FAMILIES[index], store, verbose, &summary));
    fputs(summary, stdout);
    return OK;
}

Status command_show(const Arguments *arguments) {
    return show_output(arguments->input, arguments->verbose);
}

/* Even under --quiet, a flagged result says so: with the reason, if a stage gives one. */
static Status run_and_show(const Arguments *arguments, Session *session) {
    Status status = driver_run(session, &arguments->run);
    progress_clear();
    if (status == FLAGGED && !session->has_reason)
        error_set("%s is finished, but part of it is flagged; `costate show` says which and why",
                  arguments->run.path);
    if (status == FLAGGED && (session->has_reason || arguments->quiet) && shard_is_root())
        fprintf(stderr, "costate: %s\n", error_message());
    if ((status == OK || status == FLAGGED) && !arguments->quiet)
        TRY(ON_ROOT(show_output(arguments->run.path, arguments->verbose)));
    return status;
}

Status command_run(const Arguments *arguments) {
    SCRATCH(arena);
    Session session = {.arena = &arena, .command = arguments->command};
    size_t index = 0;
    TRY(ON_ROOT(read_job(arguments, &session, &index)));
    TRY(shard_share(&index, sizeof(index)));
    session.family = FAMILIES[index];
    bool sweeps = session.job && job_has(session.job, SWEEP_KEY);
    TRY(shard_share(&sweeps, sizeof(sweeps)));
    if (!sweeps) return run_and_show(arguments, &session);
    return members_run(&arena, arguments, &(Members){.family = session.family, .job = session.job});
}

Status command_decode(const Arguments *arguments) {
    SCRATCH(arena);
    Session session = {.arena = &arena,
                       .family = &PORTFOLIO_FAMILY,
                       .command = arguments->command,
                       .sets = arguments->sets,
                       .set_count = arguments->set_count};
    TRY(ON_ROOT(results_open(&arena, arguments->input, &session.source)));
    return run_and_show(arguments, &session);
}

/* The estimates are comments, so that the whole output is a job. */
Status command_check(const Arguments *arguments) {
    SCRATCH(arena);
    Session session = {.arena = &arena,
                       .command = arguments->checked_as ? arguments->checked_as : "run"};
    char *resolved = NULL;
    size_t index = 0;
    TRY(read_job(arguments, &session, &index));
    session.family = FAMILIES[index];
    if (job_has(session.job, SWEEP_KEY)) {
        Members members = {.family = session.family, .job = session.job};
        TRY(members_load(&arena, session.command, &members, &session.cost));
    } else {
        TRY(driver_load(&session));
        TRY(driver_estimate(&session));
    }
    TRY(job_resolved(session.job, &resolved));
    fputs(resolved, stdout);
    cost_print(&session.cost, stdout);
    return OK;
}

Status command_keys(const Arguments *arguments) {
    (void)arguments;
    SCRATCH(arena);
    for (size_t i = 0; i < LENGTH(FAMILIES); i++) {
        const KeyGroup *const *keys = NULL;
        char *text = NULL;
        TRY(driver_keys(&arena, FAMILIES[i], &keys));
        TRY(job_help(&arena, keys, &text));
        printf("Keys of a %s job:\n%s\n", FAMILIES[i]->section, text);
    }
    char *sweep = NULL;
    TRY(job_help(&arena, (const KeyGroup *const[]){&SWEEP_KEYS, NULL}, &sweep));
    printf("Keys of a portfolio or diffusion job, on the command line:\n%s", sweep);
    return OK;
}
