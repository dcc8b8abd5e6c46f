#include "diffusion/estimate/sampling.h"

#include <string.h>

/* Paths are farmed in batches, and a round of batches is gathered, written and tallied at once. */
enum { ROUND_DOUBLES = 1 << 22 };

typedef struct {
    Run *run;
    const Sde *sde;
    uint64_t seed;
    size_t paths, round_batches, first_batch;
    size_t tally_size, record_size; /* a batch's record: tally, log-weights, states */
    SampleTally *block, *total;
    double *records;
} SampleFarm;

static size_t batch_paths(const SampleFarm *sampling, size_t batch) {
    return size_min(SAMPLE_BATCH, sampling->paths - batch * SAMPLE_BATCH);
}

static Status draw_batch(void *context, FarmItem item, const double *sum, size_t *pieces,
                         double *record) {
    (void)sum, (void)pieces;
    const SampleFarm *sampling = context;
    const Sde *sde = sampling->sde;
    size_t batch = sampling->first_batch + item.index, d = sde->model->columns;
    double *log_weights = record + sampling->tally_size, *x = log_weights + SAMPLE_BATCH;
    RandomStream stream = {.seed = sampling->seed, .purpose = PURPOSE_EVALUATION};
    memset(record, 0, sampling->record_size * sizeof(double));
    for (size_t done = 0, paths = batch_paths(sampling, batch); done < paths; done += SDE_LANES) {
        sde_begin(sde, stream, batch * SAMPLE_BATCH + done);
        sde_draw_start(sde);
        sde_simulate(sde, 0);
        sample_tally_block(sde, size_min(SDE_LANES, paths - done), sampling->block);
        sample_tally_merge(sde->model, (SampleTally *)record, sampling->block);
        memcpy(log_weights + done, sde->log_weight, sizeof(SdeLanes));
        sde_copy_data(sde, x + done * d);
    }
    return OK;
}

static Status write_round(const SampleFarm *sampling, Store *store, size_t batches) {
    for (size_t i = 0; store && i < batches; i++) {
        const double *rows = sampling->records + i * sampling->record_size + sampling->tally_size;
        size_t batch = sampling->first_batch + i, paths = batch_paths(sampling, batch);
        TRY(store_write_rows(store, "samples/log_weight", batch * SAMPLE_BATCH, paths, rows));
        TRY(store_write_rows(store, "samples/x", batch * SAMPLE_BATCH, paths, rows + SAMPLE_BATCH));
    }
    return OK;
}

static Status draw_round(void *context, size_t round, bool *last) {
    (void)last;
    SampleFarm *sampling = context;
    sampling->first_batch = round * sampling->round_batches;
    size_t batches = size_min(sampling->round_batches,
                              divide_up(sampling->paths, SAMPLE_BATCH) - sampling->first_batch);
    Farm farm = {.output_size = sampling->record_size, .context = sampling, .conclude = draw_batch};
    TRY(run_gather(sampling->run, "sample", &farm, batches, NULL, sampling->records));
    run_forget(sampling->run, "sample");
    for (size_t i = 0; i < batches; i++)
        sample_tally_merge(sampling->sde->model, sampling->total,
                           (SampleTally *)(sampling->records + i * sampling->record_size));
    return shard_agree(write_round(sampling, run_store(sampling->run), batches));
}

static Status allocate(Arena *arena, Arena *scratch, SampleFarm *sampling) {
    sampling->total = arena_allocate(arena, sampling->tally_size, sizeof(double));
    sampling->block = arena_allocate(scratch, sampling->tally_size, sizeof(double));
    if (!sampling->total || !sampling->block) return FAILED;
    return NEW(scratch, sampling->records, sampling->round_batches * sampling->record_size);
}

Status sampling_run(Arena *arena, Run *run, const Sde *sde, uint64_t seed, size_t paths,
                    const SampleTally **tally) {
    SCRATCH(scratch);
    SampleFarm sampling = {run, sde, seed, paths, .tally_size = sample_tally_size(sde->model)};
    size_t batches = divide_up(paths, SAMPLE_BATCH);
    sampling.record_size = sampling.tally_size + SAMPLE_BATCH * (1 + sde->model->columns);
    sampling.round_batches = size_min(batches, divide_up(ROUND_DOUBLES, sampling.record_size));
    TRY(shard_agree(allocate(arena, &scratch, &sampling)));
    *tally = sampling.total;
    Loop loop = {divide_up(batches, sampling.round_batches), sampling.total,
                 sampling.tally_size * sizeof(double), &sampling, .step = draw_round};
    return run_loop(run, "sampling rounds", &loop);
}
