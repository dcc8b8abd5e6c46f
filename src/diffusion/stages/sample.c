/* The stage that draws weighted samples, and says what is known of them. */
#include <math.h>
#include <string.h>

#include "diffusion/estimate/sampling.h"
#include "diffusion/estimate/verdict.h"
#include "diffusion/stages/stages.h"

/* Below this correlation between a path's ends, the bias is less than the time step's. */
static const double SLIGHT_MEMORY = 0.01;

static const char *const VERDICTS[] = {
    "the samples match the exact posterior",
    "some paths failed",
    "the samples have lost a mode of the posterior",
    "the samples give the posterior's modes the wrong weights",
    "the samples miss the posterior's mean",
    "the samples have the wrong spread",
    "a few samples hold all the weight",
};

/* Of the variance: under the exact control or none, and under any other. */
static const double EXACT_SPREAD = 0.03, APPROXIMATE_SPREAD = 0.1;

typedef struct {
    size_t paths;
    double tolerance;
} SampleSettings;

static const Key evaluate_keys[] = {
    {"", KEY_SWITCH, .help = "draw weighted samples (the default)"},
    {"paths", KEY_COUNT, offsetof(SampleSettings, paths), "20000", "samples", .high = MOST_PATHS},
    {"tolerance", KEY_NUMBER, offsetof(SampleSettings, tolerance), "0.06",
     "greatest total variation from the exact mode weights", .high = 1},
};
static const KeyGroup SAMPLE_KEYS = KEY_GROUP("evaluate", evaluate_keys);

static Status load(Session *session) {
    if (strcmp(session->command, "run") != 0 || job_is_off(session->job, "evaluate")) return OK;
    return job_fill(session->job, &SAMPLE_KEYS, session->settings);
}

static bool wanted(const Session *session) {
    const SampleSettings *settings = session->settings;
    return settings->paths;
}

static Status estimate(Session *session) {
    static const double ROUND_BYTES = 70e6;
    const DiffusionPlan *plan = session->context;
    const SampleSettings *settings = session->settings;
    double bytes = 8 * (double)(settings->paths * (plan->model.columns + 1));
    session->cost.rank_bytes += fmin(ROUND_BYTES, 2 * bytes);
    session->cost.file_bytes += bytes;
    return diffusion_add_cost(session, "sample", plan->steerer,
                              (double)(settings->paths * plan->model.steps),
                              divide_up(settings->paths, SAMPLE_BATCH));
}

static bool is_weighted(const DiffusionPlan *plan) {
    return diffusion_has_reward(&plan->model) &&
           (plan->steerer.kind == STEER_NONE || !diffusion_has_posterior(&plan->model));
}

static bool remembers(const DiffusionPlan *plan) {
    return plan->model.memory > SLIGHT_MEMORY && diffusion_has_reward(&plan->model);
}

/* The weights undo the bias of memory, and so does the exact control's own start. */
static bool has_memory_bias(const DiffusionPlan *plan) {
    bool own_start = plan->steerer.kind == STEER_EXACT && !plan->model.initial_mean;
    return remembers(plan) && !is_weighted(plan) && !own_start;
}

static bool is_biased(const DiffusionPlan *plan) {
    return has_memory_bias(plan) || plan->model.initial_mean;
}

static const char *sample_kind(const DiffusionPlan *plan, bool failures) {
    if (is_weighted(plan)) return "weighted";
    bool exact = diffusion_has_posterior(&plan->model) && plan->steerer.kind <= STEER_EXACT &&
                 !is_biased(plan);
    return exact && !failures ? "exact" : "approximate";
}

static const char *verdict_of(const DiffusionPlan *plan, SampleStatus status) {
    if (status != SAMPLES_GOOD) return VERDICTS[status];
    if (!diffusion_has_posterior(&plan->model))
        return "there is no exact answer to check them against";
    return is_biased(plan) ? "the samples are biased, and pass the checks that allow for it"
                           : VERDICTS[status];
}

static const char *opening_without_posterior(const DiffusionPlan *plan) {
    if (!diffusion_has_reward(&plan->model)) return "Approximate samples of the prior.";
    if (!diffusion_has_network(&plan->model))
        return "Approximate samples of the posterior, to be used with their weights.";
    return "Approximate samples, to be used with their weights. Those correct the control, but not "
           "the prior's own error.";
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
    TRY(arena_format(arena, text, "%s",
                     diffusion_has_posterior(model) ? openings[plan->steerer.kind]
                                                    : opening_without_posterior(plan)));
    if (remembers(plan) && !is_weighted(plan) && !has_memory_bias(plan))
        TRY(arena_format(arena, text,
                         "%s The schedule is not memoryless (R = %.3g), so paths start from the "
                         "noised posterior.",
                         *text, model->memory));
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

static Status visit_sample_arrays(const DiffusionPlan *plan, const SampleSummary *summary,
                                  Store *store) {
    const struct {
        const char *name, *axes;
        const double *values;
    } arrays[] = {
        {"samples/mode_weights", "component", summary->mode_weights},
        {"samples/weighted_mode_weights", "component", summary->weighted_mode_weights},
        {"samples/mean", "coordinate", summary->mean},
        {"samples/variance", "coordinate", summary->variance},
        {"samples/weighted_mean", "coordinate", summary->weighted_mean},
        {"samples/weighted_variance", "coordinate", summary->weighted_variance},
    };
    for (size_t i = 0; i < LENGTH(arrays); i++) {
        bool of_modes = strcmp(arrays[i].axes, "component") == 0;
        if (of_modes && diffusion_has_network(&plan->model)) continue;
        size_t count = of_modes ? plan->model.components : plan->model.columns;
        TRY(arrays[i].values ? store_write(store, arrays[i].name, count, arrays[i].values)
                             : store_define(store, arrays[i].name, STORE_FLOAT64, arrays[i].axes));
    }
    return OK;
}

/* Also called with an empty summary when the file is laid out, since nothing may be added later. */
static Status write_samples(const DiffusionPlan *plan, const SampleSummary *summary, Store *store) {
    const struct {
        const char *name;
        double value;
    } figures[] = {
        {"log_evidence", summary->log_evidence},
        {"log_evidence_se", summary->log_evidence_se},
        {"elbo", summary->elbo},
        {"elbo_se", summary->elbo_se},
        {"effective_size", summary->effective_size},
        {"total_variation", summary->total_variation},
        {"weighted_total_variation", summary->weighted_total_variation},
        {"mean_error", summary->mean_error},
        {"variance_ratio", summary->variance_ratio},
        {"misfit", summary->misfit},
    };
    bool pending = summary->paths == 0;
    TRY(visit_sample_arrays(plan, summary, store));
    TRY(store_set_short_text(store, "samples", "kind", sample_kind(plan, summary->failed > 0)));
    for (size_t i = 0; i < LENGTH(figures); i++)
        TRY(store_set_number(store, "samples", figures[i].name, pending ? NAN : figures[i].value));
    TRY(store_set_integer(store, "samples", "failed", pending ? -1 : (int64_t)summary->failed));
    TRY(store_set_integer(store, "samples", "status", pending ? -1 : (int64_t)summary->status));
    return store_set_short_text(store, "samples", "verdict",
                                pending ? "pending" : verdict_of(plan, summary->status));
}

static Status lay_out(Session *session) {
    const DiffusionPlan *plan = session->context;
    const SampleSettings *settings = session->settings;
    Store *store = session->store;
    SCRATCH(scratch);
    char *description = NULL;
    TRY(store_axis(store, "path", settings->paths, NULL));
    TRY(store_define(store, "samples/x", STORE_FLOAT64, "path,coordinate"));
    TRY(store_define(store, "samples/log_weight", STORE_FLOAT64, "path"));
    TRY(describe_samples(&scratch, plan, &description));
    TRY(store_set_text(store, "samples", "description", description));
    TRY(store_set_integer(store, "samples", "paths", (int64_t)settings->paths));
    return write_samples(plan, &(SampleSummary){0}, store);
}

static Status run(Session *session) {
    DiffusionPlan *plan = session->context;
    const SampleSettings *settings = session->settings;
    Sde sde;
    const SampleTally *tally = NULL;
    SampleSummary summary = {0};
    bool exact = strcmp(sample_kind(plan, false), "exact") == 0;
    SampleStandard standard = {.weighted = is_weighted(plan),
                               .biased = is_biased(plan),
                               .tolerance = settings->tolerance,
                               .variance_tolerance = exact ? EXACT_SPREAD : APPROXIMATE_SPREAD};
    TRY(shard_agree(sde_create_steered(session->arena, &plan->model, &plan->steerer, false, &sde)));
    TRY(sampling_run(session->arena, session->run, &sde, plan->seed, settings->paths, &tally));
    plan->path_steps += settings->paths * plan->model.steps;
    TRY(ON_ROOT(sample_summarise(session->arena, &plan->model, tally, standard, &summary)));
    return ON_ROOT(write_samples(plan, &summary, session->store));
}

static Status judge(Session *session) {
    Store *store = session->store;
    SCRATCH(scratch);
    double status = 0, failed = 0, miss = 0;
    char *verdict = NULL, *kind = NULL;
    TRY(store_get_number(store, "samples", "status", &status));
    if (status == SAMPLES_GOOD) return OK;
    TRY(store_get_number(store, "samples", "failed", &failed));
    if (status == SAMPLES_FAILED_PATHS)
        return FAIL(FLAGGED,
                    "%.0f sampled paths failed, so averages are conditional on survival and the "
                    "evidence is biased low; raise harvest.steps, or weaken the control",
                    failed);
    TRY(store_get_text(store, &scratch, "samples", "verdict", &verdict));
    if (status == SAMPLES_FEW_EFFECTIVE) {
        TRY(store_get_number(store, "samples", "effective_size", &miss));
        return FAIL(
            FLAGGED,
            "%s (effective size %.3g), so neither averages nor their errors can be trusted; raise "
            "evaluate.paths or policy.train.epochs, or make the reward smoother or less extreme",
            verdict, miss);
    }
    TRY(store_get_text(store, &scratch, "samples", "kind", &kind));
    bool weighted = strcmp(kind, "weighted") == 0;
    Caption figure = {"total variation", weighted ? "weighted_total_variation" : "total_variation"};
    if (status == SAMPLES_WRONG_MEAN)
        figure = (Caption){"in standard deviations, by", "mean_error"};
    if (status == SAMPLES_WRONG_SPREAD)
        figure = (Caption){"variance over the posterior's", "variance_ratio"};
    TRY(store_get_number(store, "samples", figure.name, &miss));
    const char *remedy = weighted ? "raise evaluate.paths, or use a control"
                         : strcmp(kind, "exact") == 0
                             ? "raise harvest.steps"
                             : "train for more epochs, or use memoryless noise and policy.exact";
    return FAIL(FLAGGED, "%s (%s %.3g), whatever their effective size suggests; %s", verdict,
                figure.heading, miss, remedy);
}

static Status summarise(Session *session) {
    Store *store = session->store;
    FILE *out = session->summary;
    static const Caption figures[] = {{"Paths", "paths"},
                                      {"Failed", "failed"},
                                      {"Effective size", "effective_size"},
                                      {"Log-evidence", "log_evidence"},
                                      {"  standard error", "log_evidence_se"},
                                      {"ELBO", "elbo"},
                                      {"Total variation of modes", "total_variation"},
                                      {"  with the weights", "weighted_total_variation"},
                                      {"Variance over posterior's", "variance_ratio"},
                                      {"Misfit over posterior's", "misfit"}};
    static const Caption modes[] = {{"exact weight", "posterior/weights"},
                                    {"sampled", "samples/mode_weights"},
                                    {"weighted", "samples/weighted_mode_weights"}};
    static const Caption moments[] = {{"exact mean", "posterior/mean"},
                                      {"sampled", "samples/mean"},
                                      {"weighted", "samples/weighted_mean"},
                                      {"exact variance", "posterior/variance"},
                                      {"sampled", "samples/variance"}};
    static const Caption weighted[] = {{"weighted mean", "samples/weighted_mean"},
                                       {"variance", "samples/weighted_variance"}};
    TRY(summary_add_text(out, store, "samples", (Caption){"Samples", "description"}));
    TRY(summary_add_text(out, store, "samples", (Caption){"Verdict", "verdict"}));
    TRY(summary_add_figures(out, store, "samples", figures, LENGTH(figures)));
    Caption rows = {"coordinate", "samples/coordinate"};
    if (!store_has(store, "posterior"))
        return summary_add_table(out, store, rows, weighted, LENGTH(weighted));
    TRY(summary_add_table(out, store, (Caption){"mode", NULL}, modes, LENGTH(modes)));
    return summary_add_table(out, store, rows, moments, LENGTH(moments));
}

const Stage SAMPLE_STAGE = {.keys = &SAMPLE_KEYS,
                            .settings_size = sizeof(SampleSettings),
                            .load = load,
                            .wanted = wanted,
                            .estimate = estimate,
                            .lay_out = lay_out,
                            .run = run,
                            .group = "samples",
                            .judge = judge,
                            .summarise = summarise};
