/* The job's caps on gross weight, turnover and tracking error. */
#include "core/name.h"
#include "portfolio/job/load.h"

#define MOST(kind) offsetof(Mandate, caps[kind].most)

static const Key cap_keys[] = {
    [CAP_GROSS] = {"max_gross", KEY_NUMBER, MOST(CAP_GROSS),
                   .help = "greatest sum of absolute weights; 1.6 for 130/30", POSITIVE},
    [CAP_TURNOVER] = {"max_turnover", KEY_NUMBER, MOST(CAP_TURNOVER),
                      .help = "greatest sum of absolute trades from the holdings",
                      .high = INFINITY},
    [CAP_TRACKING] = {"benchmark.max_tracking_error", KEY_NUMBER, MOST(CAP_TRACKING),
                      .help = "greatest yearly volatility of the return less the benchmark's",
                      POSITIVE},
    {"benchmark.weights", KEY_DATA, .help = "the benchmark; a name left out has 0"},
};
const KeyGroup CAP_KEYS = KEY_GROUP("constraints", cap_keys);
const KeyGroup BACKTEST_CAP_KEYS = KEY_GROUP("backtest", cap_keys);

Status caps_read(Job *job, const KeyGroup *keys, Mandate *mandate) {
    for (CapKind k = 0; k < CAPS; k++)
        mandate->caps[k].is_set = job_has(job, NAME("%s.%s", keys->section, cap_keys[k].path));
    return job_fill(job, keys, mandate);
}

Status caps_load(Arena *arena, Job *job, const KeyGroup *keys, Labels assets, Mandate *mandate) {
    const char *weights = NAME("%s.benchmark.weights", keys->section);
    TRY(caps_read(job, keys, mandate));
    if (mandate->caps[CAP_TRACKING].is_set != job_has(job, weights))
        return JOB_FAIL(job, NAME("%s.benchmark", keys->section),
                        "a benchmark needs both weights and max_tracking_error");
    if (!mandate->caps[CAP_TRACKING].is_set) return OK;
    TRY(NEW(arena, mandate->benchmark, assets.count));
    TRY(job_vector(job, weights, assets, JOB_OPTIONAL | JOB_SPARSE_FILE | JOB_ONE_FOR_ALL,
                   mandate->benchmark));
    double total = 0;
    for (size_t i = 0; i < assets.count; i++) total += mandate->benchmark[i];
    if (fabs(total) <= 10) return OK;
    return JOB_FAIL(job, weights, "these add up to %g; write fractions, as in 0.05", total);
}
