#include "diffusion/stages/query.h"

#include <math.h>
#include <string.h>

#include "core/stats/moments.h"
#include "runtime/run/record.h"

enum { PIECE_PATHS = 16 * SDE_LANES, STATUS_PART = 1, VALUE_PART = 2 };

/* One path may hold this share of the squared deviations, or as much as so many average paths. */
static const double HEAVY_SHARE = 0.05, HEAVY_PATHS = 50;

typedef struct {
    Record record;
    size_t status, paths, failed, lambda, lambda_se, share, control, control_se, own, exact;
} QueryLayout;

/* A piece, like a sum, is the Moments of each coordinate of lambda_{k+1} and then of lambda_k. */
typedef struct {
    QuerySettings settings;
    QueryLayout layout;
    Sde sde, oracle;
    Lanes *next;
} QueryHarvester;

static void lay_out(size_t d, QueryLayout *layout) {
    static const char *const axes = "state,coordinate";
    Record *record = &layout->record;
    *record = (Record){.part = STATUS_PART};
    layout->status = record_add_integer(record, "states", "status", "state", STORE_INT32);
    record->part = VALUE_PART;
    layout->paths = record_add_integer(record, "states", "paths", "state", STORE_INT64);
    layout->failed = record_add_integer(record, "states", "failed", "state", STORE_INT64);
    layout->lambda = record_add(record, "adjoints", "lambda", axes, d);
    layout->lambda_se = record_add(record, "adjoints", "lambda_se", axes, d);
    layout->share = record_add(record, "adjoints", "largest_share", axes, d);
    layout->control = record_add(record, "decoded", "control", axes, d);
    layout->control_se = record_add(record, "decoded", "control_se", axes, d);
    layout->own = record_add(record, "reference", "control", axes, d);
    layout->exact = record_add(record, "reference", "exact_control", axes, d);
}

Status query_define(const Diffusion *model, Store *store) {
    QueryLayout layout;
    lay_out(model->dimension, &layout);
    return record_define(&layout.record, STATUS_PART | VALUE_PART, "", store);
}

/* An item's input is its time and then its x. */
static size_t node_of(const Diffusion *model, FarmItem item) {
    return (size_t)lround(item.input[0] / model->step);
}

static void add_survivors(const QueryHarvester *harvester, size_t lanes, Moments *moments) {
    const Sde *sde = &harvester->sde;
    size_t d = sde->model->dimension, survivors[SDE_LANES], count = 0;
    for (size_t l = 0; l < lanes; l++) {
        double all = sde->log_weight[l];
        for (size_t j = 0; j < d; j++) all += sde->adjoint[j][l];
        if (isfinite(all)) survivors[count++] = l;
    }
    for (size_t j = 0; j < 2 * d; j++) {
        const double *values = j < d ? harvester->next[j] : sde->adjoint[j - d];
        double kept[SDE_LANES] = {0};
        for (size_t i = 0; i < count; i++) kept[i] = values[survivors[i]];
        moments_merge(&moments[j], moments_of(kept, count));
    }
}

static Status simulate(void *context, FarmItem item, size_t number, double *piece) {
    const QueryHarvester *harvester = context;
    const Sde *sde = &harvester->sde;
    size_t first = node_of(sde->model, item), d = sde->model->dimension;
    size_t end = size_min(harvester->settings.paths, (number + 1) * PIECE_PATHS);
    RandomStream stream = {harvester->settings.seed, PURPOSE_MAIN_BANK, 0, (uint32_t)item.index};
    memset(piece, 0, 2 * d * sizeof(Moments));
    for (size_t path = number * PIECE_PATHS; path < end; path += SDE_LANES) {
        sde_begin(sde, stream, path);
        sde_place(sde, first, item.input + 1);
        sde_simulate(sde, first);
        for (size_t k = sde->model->process.steps; k-- > first;) {
            if (k == first) memcpy(harvester->next, sde->adjoint, d * sizeof(Lanes));
            SIMD(sde_step_back)(sde, k, false);
        }
        add_survivors(harvester, size_min(SDE_LANES, end - path), (Moments *)piece);
    }
    return OK;
}

static Status merge(void *context, FarmItem item, size_t number, const double *piece, double *sum) {
    (void)item, (void)number;
    for (size_t j = 0; j < 2 * ((QueryHarvester *)context)->sde.model->dimension; j++)
        moments_merge((Moments *)sum + j, ((const Moments *)piece)[j]);
    return OK;
}

/* NaN if `sde` was never created. */
static void note_control(const Sde *sde, size_t d, FarmItem item, double *control) {
    if (sde->model) {
        sde_place(sde, node_of(sde->model, item), item.input + 1);
        SIMD(sde_steer)(sde, node_of(sde->model, item));
    }
    for (size_t j = 0; j < d; j++) control[j] = sde->model ? sde->control[j][0] : NAN;
}

/* u = argmax [sigma u.L - |u|^2 / 2] = sigma L,  L = E[lambda_{k+1} | X_k] */
static Status conclude(void *context, FarmItem item, const double *sum, size_t *pieces,
                       double *output) {
    (void)pieces;
    const QueryHarvester *harvester = context;
    const QueryLayout *at = &harvester->layout;
    const Diffusion *model = harvester->sde.model;
    size_t d = model->dimension;
    const Moments *next = (const Moments *)sum, *now = next + d;
    double sigma = model->nodes[node_of(model, item)].sigma, largest = 0;
    double paths = (double)harvester->settings.paths;
    for (size_t j = 0; j < d; j++) {
        output[at->lambda + j] = now->count > 0 ? now[j].mean : NAN;
        output[at->lambda_se + j] = moments_error(now[j]);
        output[at->control + j] = now->count > 0 ? sigma * next[j].mean : NAN;
        output[at->control_se + j] = sigma * moments_error(next[j]);
        output[at->share + j] = moments_largest_share(next[j]);
        largest = fmax(largest, output[at->share + j]);
    }
    note_control(&harvester->sde, d, item, output + at->own);
    note_control(&harvester->oracle, d, item, output + at->exact);
    output[at->paths] = paths;
    output[at->failed] = paths - now->count;
    bool heavy = largest > fmax(HEAVY_SHARE, HEAVY_PATHS / paths);
    output[at->status] = now->count < paths ? QUERY_FAILED_PATHS
                         : heavy            ? QUERY_HEAVY_TAILS
                                            : QUERY_GOOD;
    return OK;
}

static Status prepare(Arena *arena, const Diffusion *model, const Steerer *steerer,
                      QueryHarvester *harvester, Stream *stream) {
    static const Steerer exact = {.kind = STEER_EXACT};
    Steering steering;
    lay_out(model->dimension, &harvester->layout);
    TRY(record_columns(arena, &harvester->layout.record, VALUE_PART, "", &stream->outputs,
                       &stream->output_count));
    stream->status = (Column){"states/status", harvester->layout.status, 1};
    TRY(NEW(arena, harvester->next, model->dimension));
    TRY(steering_create(arena, model, steerer, &steering));
    TRY(sde_create(arena, model, steering, true, &harvester->sde));
    if (model->process.noise != NOISE_MEMORYLESS) return OK;
    TRY(steering_create(arena, model, &exact, &steering));
    return sde_create(arena, model, steering, false, &harvester->oracle);
}

Status query_harvest(Run *run, const Diffusion *model, const Steerer *steerer,
                     QuerySettings settings) {
    SCRATCH(scratch);
    QueryHarvester harvester = {.settings = settings};
    Column inputs[] = {{"states/time", 0, 1}, {"states/x", 1, model->dimension}};
    Stream stream = {.items = settings.states, .inputs = inputs, .input_count = LENGTH(inputs)};
    TRY(shard_agree(prepare(&scratch, model, steerer, &harvester, &stream)));
    size_t size = 2 * model->dimension * sizeof(Moments) / sizeof(double);
    Farm farm = {.input_size = 1 + model->dimension,
                 .piece_size = size,
                 .sum_size = size,
                 .output_size = harvester.layout.record.size,
                 .first_pieces = divide_up(settings.paths, PIECE_PATHS),
                 .context = &harvester,
                 .simulate = simulate,
                 .merge = merge,
                 .conclude = conclude};
    return run_stream(run, "harvest", &farm, &stream);
}
