/* load_job JOB.yaml OUT.h5 [KEY=VALUE...] prints the resolved job, and writes its problem, states
 * and actor to OUT.h5 unless that is "-". With RESULT.h5 for JOB.yaml it restores the problem. */
#include <stdio.h>
#include <string.h>

#include "portfolio/job/policy_file.h"
#include "portfolio/job/problem_file.h"
#include "portfolio/stages/stages.h"

static Status save(const char *path, const Problem *problem, const StateSource *states,
                   const char *job) {
    SCRATCH(arena);
    Store *store = NULL;
    TRY(store_create(&arena, path, &store));
    TRY(store_set_text(store, "", "job", job));
    TRY(problem_write(problem, store));
    if (states) TRY(states_write(states, problem, store));
    if (problem->actor.net.layers) {
        TRY(actor_define(store, "actor", problem, &problem->actor));
        TRY(net_write(store, "actor", &problem->actor.net));
    }
    return store_sync(store);
}

/* A result holds the actor that its job asks for. */
static Status add_untrained_actor(Arena *arena, Problem *problem) {
    Model model;
    if (problem->settings.policy != POLICY_TRAIN) return OK;
    StateRanges ranges = train_ranges(problem, &problem->settings.train, NULL);
    TRY(model_create(arena, problem, &model));
    return actor_create(arena, &model, &problem->settings.train, &ranges, &problem->actor);
}

static Status run(const char *input, const char *output, char **sets, size_t set_count) {
    SCRATCH(arena);
    Session session = {.arena = &arena,
                       .family = &PORTFOLIO_FAMILY,
                       .command = "run",
                       .sets = sets,
                       .set_count = set_count};
    char *resolved = NULL;
    bool restored = strstr(input, ".h5");
    TRY(restored ? store_open(&arena, input, false, &session.source)
                 : job_read(&arena, input, sets, set_count, &session.job));
    TRY(driver_load(&session));
    TRY(job_resolved(session.job, &resolved));
    fputs(resolved, stdout);
    if (strcmp(output, "-") == 0) return OK;
    Solver *solver = session.context;
    if (!restored) TRY(add_untrained_actor(&arena, &solver->problem));
    return save(output, &solver->problem, restored ? NULL : &solver->states, resolved);
}

int main(int argc, char **argv) {
    if (argc < 3) return BAD_INPUT;
    Status status = run(argv[1], argv[2], argv + 3, (size_t)argc - 3);
    if (status != OK) fprintf(stderr, "%s\n", error_message());
    return (int)status;
}
