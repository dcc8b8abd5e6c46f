/* The model in a diffusion result, and the order of the stages. */
#include <math.h>

#include "core/clock.h"
#include "diffusion/stages/stages.h"
#include "io/net_file.h"

enum { TIMED_STEPS = 32, TRIALS = 3 };

static const double PROGRAM_BYTES = 30e6, FILE_OVERHEAD = 1e5;

static const char *const PROCESSES[] = {PROCESS_NAMES}, *const POLICIES[] = {STEERING_NAMES};

Status diffusion_add_cost(Session *session, const char *stage, Steerer steerer, double path_steps,
                          size_t ranks) {
    const DiffusionPlan *plan = session->context;
    SCRATCH(scratch);
    Sde sde;
    size_t steps = plan->model.steps, timed = size_min(steps, TIMED_STEPS);
    if (steerer.kind == STEER_TRAIN)
        TRY(NEW(&scratch, steerer.net.parameters, net_size(&steerer.net)));
    TRY(sde_create_steered(&scratch, &plan->model, &steerer, false, &sde));
    double seconds = INFINITY;
    for (size_t trial = 0; trial < TRIALS; trial++) {
        sde_begin(&sde, (RandomStream){0}, 0);
        sde_draw_start(&sde);
        double start = clock_seconds();
        sde_simulate(&sde, steps - timed);
        seconds = fmin(seconds, (clock_seconds() - start) / (double)(timed * SDE_LANES));
    }
    cost_add(&session->cost, stage, seconds * path_steps, (double)ranks);
    return OK;
}

static Status estimate(Session *session) {
    const DiffusionPlan *plan = session->context;
    size_t d = plan->model.dimension, components = plan->model.components;
    double weights = (double)net_size(&plan->steerer.net);
    double model = 8 * ((double)(3 * d * (d + components)) + weights);
    double history =
        (double)(plan->model.steps * (d * 20 * SDE_LANES + prior_work_bytes(&plan->model)));
    session->cost.rank_bytes += PROGRAM_BYTES + model + history + 40 * weights;
    session->cost.file_bytes += FILE_OVERHEAD + model;
    return OK;
}

static Status write_posterior(const Diffusion *model, Store *store) {
    const Posterior *exact = &model->posterior;
    TRY(store_put(store, "diffusion/linear", "coordinate", model->linear));
    TRY(store_put(store, "diffusion/quadratic", "coordinate,coordinate_2", model->quadratic));
    TRY(store_set_number(store, "diffusion", "constant", model->constant));
    TRY(store_put(store, "posterior/weights", "component", exact->weights));
    TRY(store_put(store, "posterior/means", "component,coordinate", exact->means));
    TRY(store_put(store, "posterior/covariance", "coordinate,coordinate_2", exact->covariance));
    TRY(store_put(store, "posterior/mean", "coordinate", exact->mean));
    TRY(store_put(store, "posterior/variance", "coordinate", exact->variance));
    TRY(store_put(store, "posterior/biased_mean", "coordinate", exact->biased_mean));
    TRY(store_put(store, "posterior/biased_variance", "coordinate", exact->biased_variance));
    return store_set_number(store, "posterior", "log_evidence", exact->log_evidence);
}

static Status write_mixture(const Diffusion *model, Store *store) {
    TRY(store_put(store, "diffusion/prior_weights", "component", model->weights));
    TRY(store_put(store, "diffusion/prior_means", "component,coordinate", model->means));
    return store_set_number(store, "diffusion", "prior_std", model->std);
}

static Status write_model(const DiffusionPlan *plan, Store *store) {
    SCRATCH(scratch);
    const Diffusion *model = &plan->model;
    double *times = NULL;
    TRY(NEW(&scratch, times, model->steps + 1));
    for (size_t k = 0; k <= model->steps; k++) times[k] = model->nodes[k].time;
    TRY(store_axis(store, "node", model->steps + 1, NULL));
    TRY(store_put(store, "diffusion/time", "node", times));
    TRY(diffusion_has_network(model) ? prior_file_define(plan, store)
                                     : write_mixture(model, store));
    if (diffusion_has_posterior(model)) TRY(write_posterior(model, store));
    TRY(store_set_number(store, "diffusion", "stop", model->process.stop));
    TRY(store_set_number(store, "diffusion", "memory", model->memory));
    TRY(store_set_integer(store, "diffusion", "steps", (int64_t)model->steps));
    TRY(store_set_text(store, "diffusion", "process", PROCESSES[model->process.kind]));
    TRY(store_set_text(store, "diffusion", "noise", plan->noise));
    return store_set_text(store, "diffusion", "policy", POLICIES[plan->steerer.kind]);
}

static Status lay_out(Session *session) {
    const DiffusionPlan *plan = session->context;
    Store *store = session->store;
    TRY(store_axis(store, "component", plan->model.components, NULL));
    TRY(store_axis(store, "coordinate", plan->model.columns, plan->coordinates.names));
    TRY(store_axis(store, "coordinate_2", plan->model.columns, plan->coordinates.names));
    TRY(write_model(plan, store));
    TRY(store_set_integer(store, "", "path_steps", 0));
    TRY(store_set_number(store, "", "seconds", NAN));
    if (!plan->steerer.net.layers) return OK;
    TRY(net_define(store, "actor", &plan->steerer.net));
    TRY(store_set_text(store, "actor", "dynamics", plan->dynamics));
    TRY(store_set_integer(store, "actor", "skip", plan->steerer.skip));
    return plan->steerer.kind == STEER_FILE ? net_write(store, "actor", &plan->steerer.net) : OK;
}

static Status summarise(Session *session) {
    Store *store = session->store;
    FILE *out = session->summary;
    static const Caption texts[] = {
        {"Process", "process"}, {"Noise", "noise"}, {"Policy", "policy"}};
    static const Caption figures[] = {{"Steps", "steps"}, {"Memory R", "memory"}};
    for (size_t i = 0; i < LENGTH(texts); i++)
        TRY(summary_add_text(out, store, "diffusion", texts[i]));
    TRY(summary_add_figures(out, store, "diffusion", figures, LENGTH(figures)));
    if (!store_has(store, "posterior")) return OK;
    return summary_add_figures(out, store, "posterior",
                               &(Caption){"Exact log-evidence", "log_evidence"}, 1);
}

static Status write_path_steps(Session *session) {
    const DiffusionPlan *plan = session->context;
    return store_set_integer(session->store, "", "path_steps", (int64_t)plan->path_steps);
}

static Status load(Session *session) {
    return diffusion_load(session->arena, session->command, session->job, session->context);
}

static Status share_network(Arena *arena, DiffusionPlan *plan) {
    NetworkPrior *prior = &plan->model.network;
    GaussianBase *base = &prior->base;
    TrainingSet *set = &plan->table;
    size_t columns = plan->model.columns;
    TRY(SHARE(arena, prior->net.parameters, net_size(&prior->net)));
    TRY(SHARE(arena, base->weights, base_size(base)));
    if (base->room) *base = base_in_block(base->room, base->dimension, base->weights);
    TRY(SHARE(arena, prior->chart.matrix, (columns + 1) * plan->model.dimension));
    TRY(SHARE(arena, prior->chart.offset, plan->model.dimension));
    TRY(SHARE(arena, prior->chart.centre, columns));
    return SHARE(arena, set->points, set->rows * set->copies * set->dimension);
}

static Status share(Session *session) {
    Arena *arena = session->arena;
    DiffusionPlan *plan = session->context;
    Diffusion *model = &plan->model;
    TRY(shard_share(plan, sizeof(*plan)));
    size_t d = model->dimension;
    TRY(SHARE(arena, model->weights, model->components));
    TRY(SHARE(arena, model->means, model->components * d));
    TRY(SHARE(arena, model->initial_mean, d));
    TRY(SHARE(arena, model->linear, model->columns));
    TRY(SHARE(arena, model->quadratic, model->columns * model->columns));
    TRY(shard_share_new(arena, &model->graph, 1, formula_graph_bytes()));
    TRY(share_network(arena, plan));
    TRY(SHARE(arena, plan->steerer.net.parameters, net_size(&plan->steerer.net)));
    return shard_agree(shard_is_root() ? OK : diffusion_prepare(arena, model));
}

static const Stage MODEL_STAGE = {.estimate = estimate, .lay_out = lay_out, .summarise = summarise};
static const Stage TOTALS_STAGE = {.write = write_path_steps};
static const Stage *const STAGES[] = {
    &MODEL_STAGE, &PRIOR_STAGE, &MATCHING_STAGE, &SAMPLE_STAGE, &QUERY_STAGE, &TOTALS_STAGE, NULL};

const Family DIFFUSION_FAMILY = {.section = "diffusion",
                                 .keys = DIFFUSION_KEYS,
                                 .stages = STAGES,
                                 .context_size = sizeof(DiffusionPlan),
                                 .load = load,
                                 .share = share};
