/* The stage that trains an actor. */
#include <math.h>

#include "portfolio/job/actor_file.h"
#include "portfolio/stages/parts.h"
#include "runtime/wording.h"

static bool wanted(const Session *session) {
    const Solver *solver = session->context;
    return solver->problem.settings.policy == POLICY_TRAIN;
}

static Status estimate(Session *session) {
    const Solver *solver = session->context;
    const TrainSettings *train = &solver->problem.settings.train;
    double path_steps = (double)train->epochs * (double)train->batch * (double)train->steps;
    session->cost.core_seconds += 3.5 * cost_step(&solver->first, true) * path_steps;
    session->cost.rank_bytes += (double)train->steps * cost_step_bytes(solver) +
                                300 * (double)net_size(&solver->problem.actor.net);
    return OK;
}

#define CHECKPOINT_GROUP "training/epoch_%zu/actor"

static Status lay_out(Session *session) {
    const Solver *solver = session->context;
    const Problem *problem = &solver->problem;
    Store *store = session->store;
    const TrainSettings *train = &problem->settings.train;
    TRY(store_axis(store, "epoch", train->epochs, NULL));
    TRY(store_define(store, "training/loss", STORE_FLOAT64, "epoch"));
    TRY(store_set_integer(store, "training", "diverged", 0));
    TRY(store_set_number(store, "training", "seconds", NAN));
    for (size_t i = 0; i < train->checkpoint_count; i++)
        TRY(actor_define(store, NAME(CHECKPOINT_GROUP, train->checkpoints[i]), problem,
                         &problem->actor));
    return OK;
}

static Status check_divergence(const Solver *solver) {
    const TrainSettings *train = &solver->problem.settings.train;
    if (solver->learned.steps == train->epochs) return OK;
    return FAIL(
        FAILED,
        "training diverged after %zu of %zu epochs; lower policy.train.learning_rate from %g",
        solver->learned.steps, train->epochs, train->learning_rate);
}

/* With an output, a failure waits until the last good actor is written. */
static Status run(Session *session) {
    Solver *solver = session->context;
    const TrainSettings *train = &solver->problem.settings.train;
    TRY(actor_train(session->arena, session->run, "train", &solver->model, train, &solver->ranges,
                    &solver->problem.actor, &solver->learned));
    return session->policy_only ? check_divergence(solver) : OK;
}

static Status write_actor(Session *session) {
    const Solver *solver = session->context;
    Store *store = session->store;
    const TrainSettings *train = &solver->problem.settings.train;
    Actor actor = solver->problem.actor;
    TRY(store_set_number(store, "training", "seconds", run_stage_seconds(session->run, "train")));
    TRY(net_write(store, "actor", &actor.net));
    TRY(store_write(store, "training/loss", train->epochs, solver->learned.loss));
    for (size_t i = 0; i < train->checkpoint_count; i++) {
        actor.net.parameters = solver->learned.snapshots + i * net_size(&actor.net);
        TRY(net_write(store, NAME(CHECKPOINT_GROUP, train->checkpoints[i]), &actor.net));
    }
    if (check_divergence(solver) == OK) return OK;
    TRY(store_sync(store));
    TRY(store_set_integer(store, "training", "diverged", 1));
    TRY(store_sync(store));
    return FAIL(FAILED, "%s. The last good actor is in the output, under /actor", error_message());
}

static Status summarise(Session *session) {
    const Solver *solver = session->context;
    const TrainSettings *train = &solver->problem.settings.train;
    Store *store = session->store;
    FILE *out = session->summary;
    double seconds = 0, first = 0, last = 0, loss = 0;
    size_t window = size_min(divide_up(train->epochs, 20), 100);
    TRY(store_get_number(store, "training", "seconds", &seconds));
    TRY(store_read_rows(store, "training/loss", 0, 1, &first));
    for (size_t i = train->epochs - window; i < train->epochs; i++) {
        TRY(store_read_rows(store, "training/loss", i, 1, &loss));
        last += loss / (double)window;
    }
    fprintf(out,
            "Policy: an actor trained for %zu epoch%s in %s; its loss went from %.3g to %.3g.\n",
            train->epochs, plural(train->epochs), duration_text(seconds).text, first, last);
    return OK;
}

const Stage TRAIN_STAGE = {.wanted = wanted,
                           .estimate = estimate,
                           .lay_out = lay_out,
                           .run = run,
                           .write = write_actor,
                           .makes_policy = true,
                           .group = "training",
                           .summarise = summarise};
