#include "diffusion/stages/result.h"

#include <math.h>
#include <string.h>

#include "io/net_file.h"

/* Below this correlation between a path's ends, the bias is less than the time step's. */
static const double SLIGHT_MEMORY = 0.01;

static const char *const PROCESSES[] = {PROCESS_NAMES}, *const POLICIES[] = {STEERING_NAMES};

static const char *const VERDICTS[] = {
    "the samples match the exact posterior",
    "some paths failed",
    "the samples have lost a mode of the posterior",
    "the samples give the posterior's modes the wrong weights",
    "the samples miss the posterior's mean",
};

typedef struct {
    const char *name, *axes;
    const double *values;
} Array;

typedef struct {
    const char *name;
    double value;
} Figure;

static Status put_arrays(Store *store, const Array *arrays, size_t count) {
    for (size_t i = 0; i < count; i++)
        TRY(store_put(store, arrays[i].name, arrays[i].axes, arrays[i].values));
    return OK;
}

static Status set_figures(Store *store, const char *group, const Figure *figures, size_t count) {
    for (size_t i = 0; i < count; i++)
        TRY(store_set_number(store, group, figures[i].name, figures[i].value));
    return OK;
}

static Status write_model(const DiffusionPlan *plan, Store *store) {
    const Diffusion *model = &plan->model;
    const Posterior *exact = &model->posterior;
    const Array arrays[] = {
        {"diffusion/prior_weights", "component", model->weights},
        {"diffusion/prior_means", "component,coordinate", model->means},
        {"diffusion/linear", "coordinate", model->linear},
        {"diffusion/quadratic", "coordinate,coordinate_2", model->quadratic},
        {"posterior/weights", "component", exact->weights},
        {"posterior/means", "component,coordinate", exact->means},
        {"posterior/covariance", "coordinate,coordinate_2", exact->covariance},
        {"posterior/mean", "coordinate", exact->mean},
        {"posterior/variance", "coordinate", exact->variance},
        {"posterior/biased_mean", "coordinate", exact->biased_mean},
        {"posterior/biased_variance", "coordinate", exact->biased_variance},
    };
    const Figure figures[] = {{"stop", model->process.stop},
                              {"prior_std", model->std},
                              {"constant", model->constant},
                              {"memory", model->memory}};
    TRY(put_arrays(store, arrays, LENGTH(arrays)));
    TRY(set_figures(store, "diffusion", figures, LENGTH(figures)));
    TRY(store_set_integer(store, "diffusion", "steps", (int64_t)model->process.steps));
    TRY(store_set_text(store, "diffusion", "process", PROCESSES[model->process.kind]));
    TRY(store_set_text(store, "diffusion", "noise", plan->noise));
    TRY(store_set_text(store, "diffusion", "policy", POLICIES[plan->steerer.kind]));
    return store_set_number(store, "posterior", "log_evidence", exact->log_evidence);
}

static bool is_weighted(const DiffusionPlan *plan) {
    return plan->steerer.kind == STEER_NONE && diffusion_has_reward(&plan->model);
}

/* The weights undo the bias of memory, and without a reward there is none. */
static bool has_memory_bias(const DiffusionPlan *plan) {
    return plan->model.memory > SLIGHT_MEMORY && diffusion_has_reward(&plan->model) &&
           !is_weighted(plan);
}

SampleStandard diffusion_standard(const DiffusionPlan *plan) {
    return (SampleStandard){is_weighted(plan), has_memory_bias(plan) || plan->model.initial_mean,
                            plan->tolerance};
}

static const char *sample_kind(const DiffusionPlan *plan, bool failures) {
    if (is_weighted(plan)) return "weighted";
    bool exact = plan->steerer.kind <= STEER_EXACT && !diffusion_standard(plan).biased;
    return exact && !failures ? "exact" : "approximate";
}

static Status describe_samples(Arena *arena, const DiffusionPlan *plan, char **text) {
    static const char *const trained =
        "Approximate samples of the posterior, from a trained control; the weights correct them.";
    const char *const openings[] = {
        is_weighted(plan) ? "Samples of the prior, which stand for the posterior only with their "
                            "weights."
                          : "Samples of the prior under its exact score, with the error of the "
                            "time step.",
        "Samples of the posterior under the exact control, with the error of the time step.",
        "Approximate samples of the posterior, from gradient guidance; weights are seldom usable.",
        trained, trained};
    const Diffusion *model = &plan->model;
    TRY(arena_format(arena, text, "%s", openings[plan->steerer.kind]));
    if (has_memory_bias(plan))
        TRY(arena_format(arena, text,
                         "%s The schedule is not memoryless (R = %.3g), so without their weights "
                         "they are biased towards the prior, even under the best control.",
                         *text, model->memory));
    if (model->initial_mean)
        TRY(arena_format(arena, text,
                         "%s They start from diffusion.initial and not from the noised prior, a "
                         "bias that the weights do not correct.",
                         *text));
    if (model->process.stop == 1) return OK;
    return arena_format(arena, text, "%s Paths stop at time %g, so the prior is still noised.",
                        *text, model->process.stop);
}

/* Also called with an empty summary when the file is laid out, since nothing may be added later. */
static Status set_sample_figures(const SampleSummary *summary, Store *store) {
    const Figure figures[] = {
        {"log_evidence", summary->log_evidence},
        {"log_evidence_se", summary->log_evidence_se},
        {"elbo", summary->elbo},
        {"elbo_se", summary->elbo_se},
        {"effective_size", summary->effective_size},
        {"total_variation", summary->total_variation},
        {"weighted_total_variation", summary->weighted_total_variation},
        {"mean_error", summary->mean_error},
        {"misfit", summary->misfit},
    };
    bool pending = summary->paths == 0;
    for (size_t i = 0; i < LENGTH(figures); i++)
        TRY(store_set_number(store, "samples", figures[i].name, pending ? NAN : figures[i].value));
    TRY(store_set_integer(store, "samples", "failed", pending ? -1 : (int64_t)summary->failed));
    TRY(store_set_integer(store, "samples", "status", pending ? -1 : (int64_t)summary->status));
    return store_set_short_text(store, "samples", "verdict",
                                pending ? "pending" : VERDICTS[summary->status]);
}

static Status visit_sample_arrays(const DiffusionPlan *plan, const SampleSummary *summary,
                                  Store *store) {
    const Array arrays[] = {
        {"samples/mode_weights", "component", summary->mode_weights},
        {"samples/weighted_mode_weights", "component", summary->weighted_mode_weights},
        {"samples/mean", "coordinate", summary->mean},
        {"samples/variance", "coordinate", summary->variance},
        {"samples/weighted_mean", "coordinate", summary->weighted_mean},
    };
    for (const Array *array = arrays; array < arrays + LENGTH(arrays); array++) {
        size_t count =
            strcmp(array->axes, "component") == 0 ? plan->model.components : plan->model.dimension;
        TRY(array->values ? store_write(store, array->name, count, array->values)
                          : store_define(store, array->name, STORE_FLOAT64, array->axes));
    }
    return OK;
}

Status diffusion_write_samples(const DiffusionPlan *plan, const SampleSummary *summary,
                               Store *store) {
    TRY(visit_sample_arrays(plan, summary, store));
    TRY(set_sample_figures(summary, store));
    return store_set_short_text(store, "samples", "kind", sample_kind(plan, summary->failed > 0));
}

static Status define_samples(const DiffusionPlan *plan, Store *store) {
    SCRATCH(scratch);
    char *description = NULL;
    TRY(store_axis(store, "path", plan->samples, NULL));
    TRY(store_define(store, "samples/x", STORE_FLOAT64, "path,coordinate"));
    TRY(store_define(store, "samples/log_weight", STORE_FLOAT64, "path"));
    TRY(describe_samples(&scratch, plan, &description));
    TRY(store_set_text(store, "samples", "description", description));
    TRY(store_set_integer(store, "samples", "paths", (int64_t)plan->samples));
    return diffusion_write_samples(plan, &(SampleSummary){0}, store);
}

static Status define_actor(const DiffusionPlan *plan, Store *store) {
    TRY(net_define(store, "actor", &plan->steerer.net));
    TRY(store_set_text(store, "actor", "dynamics", plan->dynamics));
    if (plan->steerer.kind == STEER_FILE) return net_write(store, "actor", &plan->steerer.net);
    TRY(store_axis(store, "epoch", plan->train.epochs, NULL));
    TRY(store_define(store, "training/loss", STORE_FLOAT64, "epoch"));
    return store_set_integer(store, "training", "skipped", -1);
}

Status diffusion_write_training(const DiffusionPlan *plan, const FitResult *learned, Store *store) {
    TRY(net_write(store, "actor", &plan->steerer.net));
    TRY(store_write(store, "training/loss", plan->train.epochs, learned->loss));
    return store_set_integer(store, "training", "skipped",
                             (int64_t)(plan->train.epochs - learned->steps));
}

static Status define_queries(const DiffusionPlan *plan, Store *store) {
    size_t count = 0;
    TRY(store_axis(store, "state", plan->query.states, NULL));
    TRY(store_define(store, "states/time", STORE_FLOAT64, "state"));
    TRY(store_define(store, "states/x", STORE_FLOAT64, "state,coordinate"));
    TRY(diffusion_visit_states(plan, store, &count));
    if (count == plan->query.states) return query_define(&plan->model, store);
    return FAIL(BAD_INPUT, "the states changed while they were being read; run the job again");
}

Status diffusion_lay_out(void *context, Store *store) {
    const DiffusionPlan *plan = context;
    TRY(store_axis(store, "component", plan->model.components, NULL));
    TRY(store_axis(store, "coordinate", plan->model.dimension, plan->coordinates.names));
    TRY(store_axis(store, "coordinate_2", plan->model.dimension, plan->coordinates.names));
    TRY(write_model(plan, store));
    TRY(store_set_integer(store, "", "path_steps", 0));
    TRY(store_set_number(store, "", "seconds", NAN));
    if (plan->steerer.net.layers) TRY(define_actor(plan, store));
    if (plan->query.states) TRY(define_queries(plan, store));
    return plan->samples ? define_samples(plan, store) : OK;
}
