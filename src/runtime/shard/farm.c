#include <string.h>

#include "runtime/shard/internal.h"

Status farm_absorb(const Farm *farm, FarmItem item, const double *piece, PieceCount *pieces,
                   double *sum, double *output) {
    if (pieces->merged < pieces->wanted)
        TRY(farm->merge(farm->context, item, pieces->merged++, piece, sum));
    if (pieces->merged < pieces->wanted) return OK;
    TRY(farm->conclude(farm->context, item, sum, &pieces->wanted, output));
    pieces->merged = size_max(pieces->merged, pieces->wanted - pieces->wanted % FARM_ATTEMPT);
    return OK;
}

Status farm_work_item(const Farm *farm, FarmItem item, double *work, double *output) {
    PieceCount pieces = {0, farm->first_pieces};
    double *sum = farm->piece_size ? work + farm->piece_size : work;
    if (farm->sum_size) memset(sum, 0, farm->sum_size * sizeof(double));
    do {
        if (pieces.wanted) TRY(farm->simulate(farm->context, item, pieces.merged, work));
        TRY(farm_absorb(farm, item, work, &pieces, sum, output));
    } while (pieces.merged < pieces.wanted);
    return OK;
}

Status farm_spread(const Farm *farm, const Spread *spread) {
    TaskRunner runner = {.farm = farm};
    SCRATCH(scratch);
    size_t ranks = shard_ranks();
    Status status = runner_open(&scratch, ranks, &runner);
    if (ranks == 1) return status == OK ? farm_lead(&runner, spread, 1) : status;
    TRY(shard_agree(status));
    status = shard_is_root() ? farm_lead(&runner, spread, ranks) : farm_follow(&runner, spread);
    /* A worker's failure looks like a stop to rank 0, and takes precedence over it. */
    TRY(shard_agree(status == STOPPED ? OK : status));
    return shard_agree(status);
}
