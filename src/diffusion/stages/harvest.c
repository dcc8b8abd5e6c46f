/* The stage that harvests and decodes at the query states. */
#include <math.h>
#include <string.h>

#include "core/stats/moments.h"
#include "diffusion/stages/stages.h"
#include "runtime/run/record.h"

enum { PIECE_PATHS = 16 * SDE_LANES, STATUS_PART = 1, VALUE_PART = 2, BLOCK = 1024 };

typedef enum { QUERY_GOOD, QUERY_FAILED_PATHS, QUERY_HEAVY_TAILS = 4 } QueryStatus;

/* One path may hold this share of the squared deviations, or as much as so many average paths. */
static const double HEAVY_SHARE = 0.05, HEAVY_PATHS = 50;

typedef struct {
    Record record;
    size_t status, paths, failed, lambda, lambda_se, share, control, control_se, own, exact;
} QueryLayout;

/* A piece, like a sum, is the Moments of each coordinate of lambda_{k+1} and then of lambda_k. */
typedef struct {
    const DiffusionPlan *plan;
    QueryLayout layout;
    Sde sde, oracle;
    SdeLanes *next;
} QueryHarvester;

static void lay_out_record(size_t d, QueryLayout *layout) {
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

/* An item's input is its time and then its x. */
static size_t node_of(const Diffusion *model, FarmItem item) {
    return diffusion_node_near(model, item.input[0]);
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
    size_t end = size_min(harvester->plan->query_paths, (number + 1) * PIECE_PATHS);
    RandomStream stream = {harvester->plan->seed, PURPOSE_MAIN_BANK, 0, (uint32_t)item.index};
    memset(piece, 0, 2 * d * sizeof(Moments));
    for (size_t path = number * PIECE_PATHS; path < end; path += SDE_LANES) {
        sde_begin(sde, stream, path);
        sde_place(sde, first, item.input + 1);
        sde_simulate(sde, first);
        for (size_t k = sde->model->steps; k-- > first;) {
            if (k == first) memcpy(harvester->next, sde->adjoint, d * sizeof(SdeLanes));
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
    double paths = (double)harvester->plan->query_paths;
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

static Status prepare(Arena *arena, QueryHarvester *harvester, Stream *stream) {
    const Diffusion *model = &harvester->plan->model;
    static const Steerer exact = {.kind = STEER_EXACT};
    lay_out_record(model->dimension, &harvester->layout);
    TRY(record_columns(arena, &harvester->layout.record, VALUE_PART, "", &stream->outputs,
                       &stream->output_count));
    stream->status = (Column){"states/status", harvester->layout.status, 1};
    TRY(NEW(arena, harvester->next, model->dimension));
    TRY(sde_create_steered(arena, model, &harvester->plan->steerer, true, &harvester->sde));
    if (model->process.noise != NOISE_MEMORYLESS || !diffusion_has_posterior(model)) return OK;
    return sde_create_steered(arena, model, &exact, false, &harvester->oracle);
}

static Status run(Session *session) {
    const DiffusionPlan *plan = session->context;
    const Diffusion *model = &plan->model;
    SCRATCH(scratch);
    QueryHarvester harvester = {.plan = plan};
    Column inputs[] = {{"states/time", 0, 1}, {"states/x", 1, model->dimension}};
    Stream stream = {.items = plan->query_states, .inputs = inputs, .input_count = LENGTH(inputs)};
    TRY(shard_agree(prepare(&scratch, &harvester, &stream)));
    size_t size = 2 * model->dimension * sizeof(Moments) / sizeof(double);
    Farm farm = {.input_size = 1 + model->dimension,
                 .piece_size = size,
                 .sum_size = size,
                 .output_size = harvester.layout.record.size,
                 .first_pieces = divide_up(plan->query_paths, PIECE_PATHS),
                 .context = &harvester,
                 .simulate = simulate,
                 .merge = merge,
                 .conclude = conclude};
    return run_stream(session->run, "harvest", &farm, &stream);
}

static bool wanted(const Session *session) {
    const DiffusionPlan *plan = session->context;
    return plan->query_states;
}

/* A query state is taken to lie halfway. */
static Status estimate(Session *session) {
    const DiffusionPlan *plan = session->context;
    double paths = (double)(plan->query_states * plan->query_paths);
    session->cost.file_bytes += 8 * (double)(plan->query_states * (8 * plan->model.dimension + 4));
    return diffusion_add_cost(session, "harvest", plan->steerer,
                              paths * 0.6 * (double)plan->model.steps,
                              plan->query_states * divide_up(plan->query_paths, PIECE_PATHS));
}

static Status lay_out(Session *session) {
    const DiffusionPlan *plan = session->context;
    Store *store = session->store;
    size_t count = 0;
    QueryLayout layout;
    lay_out_record(plan->model.dimension, &layout);
    TRY(store_axis(store, "state", plan->query_states, NULL));
    TRY(store_define(store, "states/time", STORE_FLOAT64, "state"));
    TRY(store_define(store, "states/x", STORE_FLOAT64, "state,coordinate"));
    TRY(diffusion_visit_states(plan, store, &count));
    if (count == plan->query_states)
        return record_define(&layout.record, STATUS_PART | VALUE_PART, "", store);
    return FAIL(BAD_INPUT, "the states changed while they were being read; run the job again");
}

typedef struct {
    double states, with_failures, heavy_tailed, path_steps;
} QueryCount;

/* Path steps are counted only if there is a model. */
static Status count_queries(Store *store, const Diffusion *model, QueryCount *count) {
    *count = (QueryCount){0};
    Shape shape;
    double status[BLOCK], time[BLOCK], paths[BLOCK];
    const struct {
        const char *name;
        double *values;
    } columns[] = {{"states/status", status}, {"states/time", time}, {"states/paths", paths}};
    TRY(store_shape(store, "states/status", &shape));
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
            if (model)
                count->path_steps +=
                    paths[i] * (double)(model->steps - diffusion_node_near(model, time[i]));
        }
    }
    return OK;
}

static Status judge(Session *session) {
    QueryCount count;
    TRY(count_queries(session->store, NULL, &count));
    if (count.with_failures + count.heavy_tailed == 0) return OK;
    return FAIL(FLAGGED,
                "of %.0f query states, %.0f had failed paths and %.0f have heavy tails, which make "
                "their errors unreliable; see /states/status",
                count.states, count.with_failures, count.heavy_tailed);
}

static Status write_effort(Session *session) {
    DiffusionPlan *plan = session->context;
    QueryCount count;
    TRY(count_queries(session->store, &plan->model, &count));
    plan->path_steps += (size_t)count.path_steps;
    return store_set_number(session->store, "", "seconds",
                            run_stage_seconds(session->run, "harvest"));
}

static Status summarise(Session *session) {
    Store *store = session->store;
    FILE *out = session->summary;
    static const Caption columns[] = {{"time", "states/time"},
                                      {"first x", "states/x"},
                                      {"its control", "decoded/control"},
                                      {"standard error", "decoded/control_se"},
                                      {"status", "states/status"}};
    QueryCount count;
    TRY(count_queries(store, NULL, &count));
    TRY(summary_add_table(out, store, (Caption){"state", NULL}, columns, LENGTH(columns)));
    fprintf(out, "%.0f states: %.0f with failed paths, %.0f with heavy tails\n", count.states,
            count.with_failures, count.heavy_tailed);
    return OK;
}

const Stage QUERY_STAGE = {.wanted = wanted,
                           .estimate = estimate,
                           .lay_out = lay_out,
                           .run = run,
                           .write = write_effort,
                           .group = "states",
                           .judge = judge,
                           .summarise = summarise};
