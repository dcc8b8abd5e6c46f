/* The stage that trains an actor. It also summarises /training, which a critic fills too. */
#include <math.h>

#include "portfolio/job/policy_file.h"
#include "portfolio/stages/parts.h"
#include "runtime/wording.h"

static bool wanted(const Session *session) {
    const Solver *solver = session->context;
    return solver->problem.settings.policy == POLICY_TRAIN && !solver->restored;
}

static Status estimate(Session *session) {
    const Solver *solver = session->context;
    const TrainSettings *train = &solver->problem.settings.train;
    double path_steps = (double)train->epochs * (double)train->batch * (double)train->steps;
    cost_add(&session->cost, "training", 3.5 * cost_step(solver, &solver->first, true) * path_steps,
             (double)actor_training_parts(train));
    session->cost.rank_bytes += (double)train->steps * cost_step_bytes(solver) +
                                300 * (double)net_size(&solver->problem.actor.net);
    return OK;
}

static Status lay_out(Session *session) {
    const Solver *solver = session->context;
    const Problem *problem = &solver->problem;
    Store *store = session->store;
    const TrainSettings *train = &problem->settings.train;
    TRY(training_define(store, train));
    for (size_t i = 0; i < train->checkpoint_count; i++)
        TRY(actor_define(store, NAME(CHECKPOINT_GROUP, train->checkpoints[i], "actor"), problem,
                         &problem->actor));
    return OK;
}

/* With an output, a failure waits until the last good actor is written. */
static Status run(Session *session) {
    Solver *solver = session->context;
    const TrainSettings *train = &solver->problem.settings.train;
    TRY(actor_train(session->arena, session->run, "train", &solver->model, train, &solver->ranges,
                    &solver->problem.actor, &solver->learned));
    return session->policy_only ? training_check(train, &solver->learned) : OK;
}

static Status write_actor(Session *session) {
    const Solver *solver = session->context;
    return training_write(session, "train", &solver->problem.settings.train, &solver->learned,
                          "actor", solver->problem.actor.net);
}

static Status detail(Session *session) {
    const Settings *settings = &((const Solver *)session->context)->problem.settings;
    bool critic = settings->policy == POLICY_CRITIC;
    const TrainSettings *train = critic ? &settings->critic : &settings->train;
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
    fprintf(out, "Policy: %s trained for %zu epoch%s in %s; its loss went from %.3g to %.3g.\n",
            critic ? "a critic" : "an actor", train->epochs, plural(train->epochs),
            duration_text(seconds).text, first, last);
    return OK;
}

/* Without weights to show, the work itself is the news. */
static Status summarise(Session *session) {
    return session->verbose || store_has(session->store, "states") ? OK : detail(session);
}

const Stage TRAIN_STAGE = {.wanted = wanted,
                           .estimate = estimate,
                           .lay_out = lay_out,
                           .run = run,
                           .write = write_actor,
                           .makes_policy = true,
                           .group = "training",
                           .summarise = summarise,
                           .detail = detail};
