/* Whether a result can be trusted. It is read from the file, so that a rerun says the same. */
#include <math.h>
#include <string.h>

#include "diffusion/stages/stages.h"
#include "diffusion/stages/tally.h"

enum { BLOCK = 1024 };

static const double MOST_SKIPPED = 0.1;

Status diffusion_count_queries(Store *store, QueryCount *count) {
    *count = (QueryCount){0};
    if (!store_has(store, "states")) return OK;
    Shape shape;
    double steps = 0, stop = 0, status[BLOCK], time[BLOCK], paths[BLOCK];
    const struct {
        const char *name;
        double *values;
    } columns[] = {{"states/status", status}, {"states/time", time}, {"states/paths", paths}};
    TRY(store_shape(store, "states/status", &shape));
    TRY(store_get_number(store, "diffusion", "steps", &steps));
    TRY(store_get_number(store, "diffusion", "stop", &stop));
    for (size_t c = 0; c < LENGTH(columns); c++)
        TRY(store_check_rows(store, columns[c].name, shape.count, 1));
    count->states = (double)shape.count;
    for (size_t first = 0; first < shape.count; first += BLOCK) {
        size_t rows = size_min(BLOCK, shape.count - first);
        for (size_t c = 0; c < LENGTH(columns); c++)
            TRY(store_read_rows(store, columns[c].name, first, rows, columns[c].values));
        for (size_t i = 0; i < rows; i++) {
            count->with_failures += status[i] == QUERY_FAILED_PATHS;
            count->heavy_tailed += status[i] == QUERY_HEAVY_TAILS;
            count->path_steps += paths[i] * round(steps * (1 - time[i] / stop));
        }
    }
    return OK;
}

static Status judge_training(Store *store) {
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

static Status judge_samples(Store *store) {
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
    TRY(store_get_text(store, &scratch, "samples", "kind", &kind));
    bool weighted = strcmp(kind, "weighted") == 0, mean = status == SAMPLES_WRONG_MEAN;
    const char *variation = weighted ? "weighted_total_variation" : "total_variation";
    TRY(store_get_number(store, "samples", mean ? "mean_error" : variation, &miss));
    const char *remedy = weighted ? "raise evaluate.paths, or use a control"
                         : strcmp(kind, "exact") == 0
                             ? "raise harvest.steps"
                             : "train for more epochs, or use memoryless noise and policy.exact";
    return FAIL(FLAGGED, "%s (%s %.3g), whatever their effective size suggests; %s", verdict,
                mean ? "in standard deviations, by" : "total variation", miss, remedy);
}

Status diffusion_verdict(Store *store) {
    QueryCount count;
    if (store_has(store, "training")) TRY(judge_training(store));
    if (store_has(store, "samples")) TRY(judge_samples(store));
    TRY(diffusion_count_queries(store, &count));
    if (count.with_failures + count.heavy_tailed == 0) return OK;
    return FAIL(FLAGGED,
                "of %.0f query states, %.0f had failed paths and %.0f have heavy tails, which make "
                "their errors unreliable; see /states/status",
                count.states, count.with_failures, count.heavy_tailed);
}
