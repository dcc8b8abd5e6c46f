/* A job's variants, grouped into backtests. */
#include <string.h>

#include "backtest/load.h"
#include "runtime/shard/shard.h"

static bool is_variant_key(const Key *key) {
    for (size_t k = 0; k < VARIANT_SIZE; k++)
        if (key == &VARIANT_KEYS.keys[k]) return true;
    return false;
}

/* The variant's own keys are last in the tables, so each backtest's variants are neighbours. */
static Status count_variants(Job *job, const JobSweep *sweep, Backtest *common) {
    common->variant_count = common->aversion_count = 1;
    for (const JobAxis *axis = sweep->axes; axis < sweep->axes + sweep->axis_count; axis++) {
        if (strstr(axis->path, "backtest.") != axis->path &&
            strstr(axis->path, "costs.") != axis->path)
            return JOB_FAIL(job, sweep->path,
                            "only keys under backtest and costs can be swept, not %s", axis->path);
        if (is_variant_key(axis->key)) common->variant_count *= axis->count;
        if (strcmp(axis->path, "backtest.risk_aversion") == 0) common->aversion_count = axis->count;
    }
    return OK;
}

/* Dates that the job leaves open are those that every backtest can trade on. */
static Status choose_dates(Study *study, BacktestLoading *loadings) {
    size_t first = 0, last = SIZE_MAX, end = 0;
    for (size_t b = 0; b < study->count; b++) {
        TRY(backtest_choose_first(&loadings[b], 0));
        if (!loadings[b].requests.first_date) first = size_max(first, study->backtests[b].first);
    }
    for (size_t b = 0; b < study->count; b++) {
        const Backtest *backtest = &study->backtests[b];
        TRY(backtest_choose_first(&loadings[b], first));
        TRY(backtest_choose_last(&loadings[b], SIZE_MAX));
        if (!loadings[b].requests.last_date)
            last = size_min(last, backtest->first + backtest->days);
    }
    study->first = SIZE_MAX;
    for (size_t b = 0; b < study->count; b++) {
        const Backtest *backtest = &study->backtests[b];
        TRY(backtest_choose_last(&loadings[b], last));
        study->first = size_min(study->first, backtest->first);
        end = size_max(end, backtest->first + backtest->days + 1);
    }
    study->dates = end - study->first;
    for (size_t b = 0; b < study->count; b++) {
        study->backtests[b].dates = study->dates;
        study->backtests[b].first_date = study->backtests[b].first - study->first;
    }
    return OK;
}

/* One job stands for all the variants of its backtest, whose own keys the others then give it. */
static Status open_backtests(Arena *arena, Job *job, Study *study, BacktestLoading *loadings,
                             Job **jobs) {
    size_t each = study->backtests[0].variant_count;
    for (size_t v = 0; v < study->variants; v++) TRY(job_variant(job, study->sweep, v, &jobs[v]));
    for (size_t b = 0; b < study->count; b++) {
        loadings[b] = (BacktestLoading){
            .job = jobs[b * each], .backtest = &study->backtests[b], .earlier_count = b};
        TRY(backtest_read_variants(arena, jobs + b * each, &study->backtests[b]));
        TRY(backtest_open(arena, &loadings[b]));
    }
    return OK;
}

Status study_load(Arena *arena, Job *job, Study *study) {
    Backtest common = {0};
    BacktestLoading *loadings = NULL;
    Job **jobs = NULL;
    TRY(NEW(arena, study->sweep, 1));
    TRY(job_sweep(job, "backtest.sweep", MAX_VARIANTS, study->sweep));
    TRY(count_variants(job, study->sweep, &common));
    TRY(backtest_read_history(arena, job, &common));
    study->variants = study->sweep->variants;
    study->count = study->variants / common.variant_count;
    TRY(NEW(arena, study->backtests, study->count));
    TRY(NEW(arena, loadings, study->count));
    TRY(NEW(arena, jobs, study->variants));
    for (size_t b = 0; b < study->count; b++) study->backtests[b] = common;
    TRY(open_backtests(arena, job, study, loadings, jobs));
    TRY(choose_dates(study, loadings));
    for (size_t b = 0; b < study->count; b++) TRY(backtest_finish(arena, &loadings[b]));
    return job_adopt(job, study->sweep, jobs, common.variant_count);
}

/* Backtests hold many of their panels' arrays in common, and each is sent once. */
typedef struct {
    Arena *arena;
    size_t count;
    struct SentArray {
        const void *original; /* its address on rank 0 */
        void *own;
    } * sent;
} PanelSharing;

enum { PANEL_ARRAYS = 8 + MAX_FORECAST_FILES };

static Status share_once(PanelSharing *sharing, void *array_address, size_t bytes) {
    void *array = NULL;
    memcpy(&array, array_address, sizeof(array));
    struct SentArray *sent = sharing->sent;
    while (sent < sharing->sent + sharing->count && sent->original != array) sent++;
    if (sent == sharing->sent + sharing->count) {
        *sent = (struct SentArray){array, array};
        sharing->count++;
        TRY(shard_share_new(sharing->arena, &sent->own, bytes, 1));
    }
    memcpy(array_address, &sent->own, sizeof(array));
    return OK;
}

static Status share_panel(PanelSharing *sharing, Backtest *backtest) {
    Panel *panel = &backtest->panel;
    size_t cells = panel->rows * panel->assets;
    TRY(share_once(sharing, &panel->cash, panel->rows * sizeof(double)));
    TRY(share_once(sharing, &panel->known_cash, panel->rows * sizeof(double)));
    TRY(share_once(sharing, &panel->returns, cells * sizeof(double)));
    TRY(share_once(sharing, &panel->prices, cells * sizeof(double)));
    TRY(share_once(sharing, &panel->quotes, cells * sizeof(uint8_t)));
    TRY(share_once(sharing, &panel->streaks, cells * sizeof(uint32_t)));
    TRY(share_once(sharing, &panel->members, cells * sizeof(bool)));
    for (size_t f = 0; f < backtest->rules.file_count; f++)
        TRY(share_once(sharing, &panel->files[f], cells * sizeof(double)));
    return share_once(sharing, &panel->predictors,
                      panel->rows * backtest->factors * sizeof(double));
}

static Status share_backtest(Arena *arena, Backtest *backtest) {
    size_t n = backtest->panel.assets, refits = backtest->fits ? backtest_refits(backtest) : 0;
    if (!shard_is_root()) backtest->source = NULL;
    TRY(mandate_share(arena, &backtest->mandate));
    TRY(SHARE(arena, backtest->proportional, n));
    TRY(SHARE(arena, backtest->impact, n));
    TRY(SHARE(arena, backtest->rebalances, backtest->days));
    TRY(SHARE(arena, backtest->fits, refits));
    for (size_t r = 0; r < refits; r++) {
        TRY(SHARE(arena, backtest->fits[r].excess_return, n));
        TRY(SHARE(arena, backtest->fits[r].loading, n * backtest->factors));
    }
    return SHARE(arena, backtest->variants, backtest->variant_count);
}

Status study_share(Arena *arena, Study *study) {
    SCRATCH(scratch);
    PanelSharing sharing = {.arena = arena};
    TRY(shard_share(study, sizeof(*study)));
    if (!shard_is_root()) study->sweep = NULL;
    TRY(SHARE(arena, study->backtests, study->count));
    Status made = NEW(&scratch, sharing.sent, study->count * PANEL_ARRAYS);
    TRY(shard_agree(made));
    for (size_t b = 0; made == OK && b < study->count; b++) {
        TRY(share_panel(&sharing, &study->backtests[b]));
        TRY(share_backtest(arena, &study->backtests[b]));
    }
    return OK;
}
