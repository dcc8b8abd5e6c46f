#include "diffusion/stages/sampling.h"

#include <string.h>

/* Paths are farmed in parcels, and a round of parcels is gathered, written and tallied at once. */
enum { PARCEL = 8 * SDE_LANES, ROUND_DOUBLES = 1 << 22 };

typedef struct {
    Run *run;
    const Sde *sde;
    uint64_t seed;
    size_t paths, round_parcels, first_parcel;
    size_t tally_size, record_size; /* a parcel's record: tally, log-weights, states */
    SampleTally *block, *total;
    double *records;
} SampleFarm;

static size_t parcel_paths(const SampleFarm *sampling, size_t parcel) {
    return size_min(PARCEL, sampling->paths - parcel * PARCEL);
}

static Status draw_parcel(void *context, FarmItem item, const double *sum, size_t *pieces,
                          double *record) {
    (void)sum, (void)pieces;
    const SampleFarm *sampling = context;
    const Sde *sde = sampling->sde;
    size_t parcel = sampling->first_parcel + item.index, d = sde->model->dimension;
    double *log_weights = record + sampling->tally_size, *x = log_weights + PARCEL;
    RandomStream stream = {.seed = sampling->seed, .purpose = PURPOSE_EVALUATION};
    memset(record, 0, sampling->record_size * sizeof(double));
    for (size_t done = 0, paths = parcel_paths(sampling, parcel); done < paths; done += SDE_LANES) {
        sde_begin(sde, stream, parcel * PARCEL + done);
        sde_draw_start(sde);
        sde_simulate(sde, 0);
        sample_tally_block(sde, size_min(SDE_LANES, paths - done), sampling->block);
        sample_tally_merge(sde->model, (SampleTally *)record, sampling->block);
        memcpy(log_weights + done, sde->log_weight, sizeof(Lanes));
        Lanes *end = sde_state(sde, sde->model->process.steps);
        for (size_t l = 0; l < SDE_LANES; l++)
            for (size_t j = 0; j < d; j++) x[(done + l) * d + j] = end[j][l];
    }
    return OK;
}

static Status write_round(const SampleFarm *sampling, Store *store, size_t parcels) {
    for (size_t i = 0; store && i < parcels; i++) {
        const double *rows = sampling->records + i * sampling->record_size + sampling->tally_size;
        size_t parcel = sampling->first_parcel + i, paths = parcel_paths(sampling, parcel);
        TRY(store_write_rows(store, "samples/log_weight", parcel * PARCEL, paths, rows));
        TRY(store_write_rows(store, "samples/x", parcel * PARCEL, paths, rows + PARCEL));
    }
    return OK;
}

static Status draw_round(void *context, size_t round, bool *last) {
    (void)last;
    SampleFarm *sampling = context;
    sampling->first_parcel = round * sampling->round_parcels;
    size_t parcels = size_min(sampling->round_parcels,
                              divide_up(sampling->paths, PARCEL) - sampling->first_parcel);
    Farm farm = {
        .output_size = sampling->record_size, .context = sampling, .conclude = draw_parcel};
    TRY(run_gather(sampling->run, "sample", &farm, parcels, NULL, sampling->records));
    run_forget(sampling->run, "sample");
    for (size_t i = 0; i < parcels; i++)
        sample_tally_merge(sampling->sde->model, sampling->total,
                           (SampleTally *)(sampling->records + i * sampling->record_size));
    return shard_agree(write_round(sampling, run_store(sampling->run), parcels));
}

static Status allocate(Arena *arena, Arena *scratch, SampleFarm *sampling) {
    sampling->total = arena_allocate(arena, sampling->tally_size, sizeof(double));
    sampling->block = arena_allocate(scratch, sampling->tally_size, sizeof(double));
    if (!sampling->total || !sampling->block) return FAILED;
    return NEW(scratch, sampling->records, sampling->round_parcels * sampling->record_size);
}

Status sampling_run(Arena *arena, Run *run, const Sde *sde, uint64_t seed, size_t paths,
                    const SampleTally **tally) {
    SCRATCH(scratch);
    SampleFarm sampling = {run, sde, seed, paths, .tally_size = sample_tally_size(sde->model)};
    size_t parcels = divide_up(paths, PARCEL);
    sampling.record_size = sampling.tally_size + PARCEL * (1 + sde->model->dimension);
    sampling.round_parcels = size_min(parcels, divide_up(ROUND_DOUBLES, sampling.record_size));
    TRY(shard_agree(allocate(arena, &scratch, &sampling)));
    *tally = sampling.total;
    Loop loop = {divide_up(parcels, sampling.round_parcels), sampling.total,
                 sampling.tally_size * sizeof(double), &sampling, .step = draw_round};
    return run_loop(run, "sampling rounds", &loop);
}
