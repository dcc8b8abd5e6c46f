/* Linked into costate_traced, around four of the runtime's functions. On one rank, it writes the
 * processor time of every piece of work to the file that COSTATE_TRACE names, a line for each:
 *
 *     serial SECONDS                            between the stages
 *     farm FIRST_PIECES PIECE_SIZE SUM_SIZE OUTPUT_SIZE DATASETS WRITTEN_SIZE NAME
 *     piece ITEM END SIMULATING MERGING CONCLUDING WANTED
 *     learn PARTS SIZE UPDATES_A_STEP NAME
 *     part SECONDS                              for each part of each update
 *     rest SECONDS                              of the stage, outside its pieces or parts
 */
#include <stdio.h>
#include <stdlib.h>

#include "core/clock.h"
#include "core/name.h"
#include "runtime/learn.h"
#include "runtime/run/internal.h"
#include "runtime/shard/spread.h"

#define WRAPPED(name)                                                                              \
    extern __typeof__(name) real_##name __asm__("__real_" #name),                                  \
        traced_##name __asm__("__wrap_" #name)

WRAPPED(stage_enter);
WRAPPED(run_stream);
WRAPPED(farm_spread);
WRAPPED(net_learn);

static FILE *trace;
static char stage_name[NAME_CAPACITY];
static size_t datasets, written_size;
static double mark, untraced;

/* Work starts: the time since the last ended is nobody's. */
static void start(void) {
    double now = clock_cpu_seconds();
    untraced += now - mark;
    mark = now;
}

static double stop(void) {
    double started = mark;
    mark = clock_cpu_seconds();
    return mark - started;
}

static void print_untraced(const char *kind) {
    start();
    fprintf(trace, "%s %g\n", kind, untraced);
    untraced = 0;
}

__attribute__((constructor)) static void open_trace(void) {
    const char *path = getenv("COSTATE_TRACE");
    trace = path ? fopen(path, "w") : NULL;
    if (trace) return;
    fputs("COSTATE_TRACE must name a file to write\n", stderr);
    exit(BAD_INPUT);
}

__attribute__((destructor)) static void close_trace(void) {
    if (trace) print_untraced("serial");
}

Status traced_stage_enter(Run *run, const char *name, size_t bytes, StageState **stage,
                          bool *finished) {
    name_format(stage_name, "%s", name);
    return real_stage_enter(run, name, bytes, stage, finished);
}

Status traced_run_stream(Run *run, const char *stage, const Farm *farm, const Stream *stream) {
    datasets = stream->output_count;
    for (size_t i = 0; i < datasets; i++) written_size += stream->outputs[i].size;
    Status status = real_run_stream(run, stage, farm, stream);
    datasets = written_size = 0;
    return status;
}

/* On one rank a piece is simulated, merged and perhaps concluded before the next begins. */
typedef struct {
    const Farm *farm;
    bool pending;
    size_t item, end;
    double simulating, merging;
} TracedFarm;

static void print_piece(TracedFarm *traced, double concluding, size_t wanted) {
    fprintf(trace, "piece %zu %zu %.3g %.3g %.3g %zu\n", traced->item, traced->end,
            traced->simulating, traced->merging, concluding, wanted);
    traced->pending = false;
}

static Status simulate(void *context, FarmItem item, size_t number, double *piece) {
    TracedFarm *traced = context;
    if (traced->pending) print_piece(traced, 0, 0);
    start();
    Status status = traced->farm->simulate(traced->farm->context, item, number, piece);
    *traced = (TracedFarm){traced->farm, true, item.index, number + 1, stop(), 0};
    return status;
}

static Status merge(void *context, FarmItem item, size_t number, const double *piece, double *sum) {
    TracedFarm *traced = context;
    Status status = traced->farm->merge(traced->farm->context, item, number, piece, sum);
    traced->merging = stop();
    return status;
}

static Status conclude(void *context, FarmItem item, const double *sum, size_t *pieces,
                       double *output) {
    TracedFarm *traced = context;
    start();
    traced->item = item.index;
    Status status = traced->farm->conclude(traced->farm->context, item, sum, pieces, output);
    print_piece(traced, stop(), *pieces);
    return status;
}

Status traced_farm_spread(const Farm *farm, const Spread *spread) {
    TracedFarm traced = {.farm = farm};
    Farm timed = *farm;
    timed.context = &traced;
    timed.simulate = simulate;
    timed.merge = merge;
    timed.conclude = conclude;
    print_untraced("serial");
    fprintf(trace, "farm %zu %zu %zu %zu %zu %zu %s\n", farm->first_pieces, farm->piece_size,
            farm->sum_size, farm->output_size, datasets, written_size, stage_name);
    Status status = real_farm_spread(&timed, spread);
    print_untraced("rest");
    return status;
}

static void differentiate(void *context, size_t step, size_t part, float *gradient, float *loss) {
    const FitOptions *options = context;
    start();
    options->differentiate(options->context, step, part, gradient, loss);
    fprintf(trace, "part %.3g\n", stop());
    stop();
}

Status traced_net_learn(Arena *arena, Run *run, const char *stage, const FitOptions *options,
                        Net *net, FitResult *result) {
    FitOptions given = *options, timed = given;
    timed.context = &given;
    timed.differentiate = differentiate;
    print_untraced("serial");
    fprintf(trace, "learn %zu %zu %zu %s\n", options->parts, net_size(net),
            size_max(options->minibatches, 1), stage);
    Status status = real_net_learn(arena, run, stage, &timed, net, result);
    print_untraced("rest");
    return status;
}
