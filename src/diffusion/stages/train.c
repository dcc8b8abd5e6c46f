/* The stage that trains a control by Adjoint Matching. */
#include "diffusion/stages/stages.h"
#include "io/net_file.h"

static const double MOST_SKIPPED = 0.1; /* as a share of the epochs */

static bool wanted(const Session *session) {
    const DiffusionPlan *plan = session->context;
    return plan->steerer.kind == STEER_TRAIN;
}

/* In forward steps: regressing on one costs about three, and the full adjoint two more for each. */
static Status estimate(Session *session) {
    const DiffusionPlan *plan = session->context;
    const MatchingSettings *train = &plan->train;
    size_t passes = train->method == MATCH_BASIC ? 3 : 1;
    size_t steps = passes * plan->model.steps + 3 * train->regressed_steps;
    if (diffusion_has_network(&plan->model)) steps += plan->model.steps / 3;
    size_t example = 2 * plan->model.dimension + 5, blocks = train->batch / SDE_LANES;
    session->cost.rank_bytes += 4.5 * (double)(train->batch * train->regressed_steps * example) +
                                4 * (double)(blocks * net_size(&plan->steerer.net));
    session->cost.file_bytes += 8 * (double)train->epochs;
    return diffusion_add_cost(session, "training", plan->steerer,
                              (double)(train->epochs * train->batch) * (double)steps, blocks);
}

static Status lay_out(Session *session) {
    const DiffusionPlan *plan = session->context;
    Store *store = session->store;
    TRY(store_axis(store, "epoch", plan->train.epochs, NULL));
    TRY(store_define(store, "training/loss", STORE_FLOAT64, "epoch"));
    return store_set_integer(store, "training", "skipped", -1);
}

static Status write_training(const DiffusionPlan *plan, const FitResult *fit, Store *store) {
    TRY(net_write(store, "actor", &plan->steerer.net));
    TRY(store_write(store, "training/loss", plan->train.epochs, fit->loss));
    return store_set_integer(store, "training", "skipped",
                             (int64_t)(plan->train.epochs - fit->steps));
}

static Status run(Session *session) {
    DiffusionPlan *plan = session->context;
    FitResult fit;
    TRY(matching_train(session->arena, session->run, &plan->model, &plan->train, &plan->steerer,
                       &fit));
    plan->path_steps += plan->train.epochs * plan->train.batch * plan->model.steps;
    return ON_ROOT(write_training(plan, &fit, session->store));
}

static Status judge(Session *session) {
    Store *store = session->store;
    double skipped = 0;
    Shape epochs;
    TRY(store_get_number(store, "training", "skipped", &skipped));
    TRY(store_shape(store, "training/loss", &epochs));
    if (skipped <= MOST_SKIPPED * (double)epochs.count) return OK;
    return FAIL(FLAGGED,
                "training skipped %.0f of %zu epochs, whose paths were not finite; lower "
                "policy.train.learning_rate, or raise harvest.steps",
                skipped, epochs.count);
}

static Status summarise(Session *session) {
    return summary_add_figures(session->summary, session->store, "training",
                               &(Caption){"Epochs skipped", "skipped"}, 1);
}

const Stage MATCHING_STAGE = {.wanted = wanted,
                              .estimate = estimate,
                              .lay_out = lay_out,
                              .run = run,
                              .group = "training",
                              .judge = judge,
                              .summarise = summarise};
