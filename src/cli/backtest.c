/* The backtest family. */
#include <stdio.h>
#include <string.h>

#include "backtest/advice.h"
#include "backtest/load.h"
#include "backtest/metrics.h"
#include "backtest/result.h"
#include "backtest/sweep.h"
#include "cli/backtest.h"

static Status execute(const char *command, Job *job, const RunOptions *options) {
    if (strcmp(command, "backtest") == 0 || strcmp(command, "run") == 0)
        return backtest_execute(job, options);
    return FAIL(BAD_INPUT, "this job is a backtest; run it with `costate backtest`");
}

/* Rough rates, in a core's seconds: of a day's covariance entry, and of a multiply-add of a path.
 */
static const double ENTRY_SECONDS = 4e-9, PATH_SECONDS = 5e-11;

/* A harvest walks two grids, of one and two times the steps, and a gradient costs three walks. */
static double actor_seconds(const Backtest *backtest) {
    const ActorRules *actor = &backtest->rules.actor;
    double n = (double)backtest->panel.assets, steps = actor->steps ? (double)actor->steps : 16;
    double width = actor->hidden_layers ? (double)actor->hidden_width[actor->hidden_layers - 1] : 1;
    double epochs = (double)(actor->epochs + (backtest_refits(backtest) - 1) * actor->warm_epochs);
    double states = 0;
    for (size_t day = 0; day < backtest->days; day++)
        states += backtest->source->predictors.fresh[backtest_known_row(backtest, day)];
    double paths = 3 * (epochs * (double)actor->batch + states * 1.5 * (double)actor->paths);
    return paths * steps * (n * (n / 2 + 2 * width) + width * width) * PATH_SECONDS;
}

static Status check(Job *job, CostEstimate *forecast) {
    SCRATCH(arena);
    Backtest backtest;
    TRY(backtest_load(&arena, job, &backtest));
    double n = (double)backtest.panel.assets, days = (double)backtest.days;
    double variants = (double)backtest.variant_count,
           aversions = backtest.factors ? (double)backtest.aversion_count : 0;
    double record = (double)(sweep_record_size(&backtest) * sizeof(double));
    double advice =
        aversions * days * (double)(advice_size(backtest.panel.assets) * sizeof(double));
    double walk = days * n * (n + (double)backtest.rules.window) * ENTRY_SECONDS / 2;
    *forecast = (CostEstimate){
        .core_seconds = variants * (backtest.factors ? 3 : 2) * walk +
                        (backtest.factors ? aversions * actor_seconds(&backtest) : 0),
        .rank_bytes = 5 * record + 2 * advice + 64 * n * n + 40 * n * (double)backtest.panel.rows,
        .file_bytes = variants * record + advice + 8 * n * days};
    return OK;
}

const Family BACKTEST_FAMILY = {"backtest", BACKTEST_KEYS, execute, check, backtest_summarise};
