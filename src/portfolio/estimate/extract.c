#include "portfolio/estimate/extract.h"

typedef struct {
    Extract extract;
    Harvester *harvester;
    double *record;
} Extractor;

static Status simulate(void *context, FarmItem item, size_t number, double *piece) {
    const Farm *farm = &((Extractor *)context)->harvester->farm;
    return farm->simulate(farm->context, item, number, piece);
}

static Status merge(void *context, FarmItem item, size_t number, const double *piece, double *sum) {
    const Farm *farm = &((Extractor *)context)->harvester->farm;
    return farm->merge(farm->context, item, number, piece, sum);
}

static Status conclude(void *context, FarmItem item, const double *sum, size_t *pieces,
                       double *kept) {
    const Extractor *extractor = context;
    const Farm *farm = &extractor->harvester->farm;
    TRY(farm->conclude(farm->context, item, sum, pieces, extractor->record));
    extractor->extract.take(extractor->extract.context, extractor->harvester, extractor->record,
                            kept);
    return OK;
}

static Status create(Arena *arena, const HarvestOrder *order, Extractor *extractor, Farm *farm) {
    TRY(harvester_create(arena, order, &extractor->harvester));
    *farm = extractor->harvester->farm;
    TRY(NEW(arena, extractor->record, farm->output_size));
    farm->output_size = extractor->extract.size;
    farm->context = extractor;
    farm->simulate = simulate;
    farm->merge = merge;
    farm->conclude = conclude;
    return OK;
}

Status harvest_extract(Run *run, const char *stage, const HarvestOrder *order, Extract extract,
                       size_t count, const double *states, double *kept) {
    SCRATCH(scratch);
    Extractor extractor = {.extract = extract};
    Farm farm = {0};
    TRY(shard_agree(create(&scratch, order, &extractor, &farm)));
    return run_gather(run, stage, &farm, count, states, kept);
}
