#include <string.h>

#include "runtime/shard/task.h"

Status farm_absorb(const Farm *farm, FarmItem item, const double *piece, Tally *tally, double *sum,
                   double *output) {
    if (tally->merged < tally->wanted)
        TRY(farm->merge(farm->context, item, tally->merged++, piece, sum));
    if (tally->merged < tally->wanted) return OK;
    return farm->conclude(farm->context, item, sum, &tally->wanted, output);
}

Status farm_work_item(const Farm *farm, FarmItem item, double *work, double *output) {
    Tally tally = {0, farm->first_pieces};
    double *sum = farm->piece_size ? work + farm->piece_size : work;
    if (farm->sum_size) memset(sum, 0, farm->sum_size * sizeof(double));
    do {
        if (tally.wanted) TRY(farm->simulate(farm->context, item, tally.merged, work));
        TRY(farm_absorb(farm, item, work, &tally, sum, output));
    } while (tally.merged < tally.wanted);
    return OK;
}

Status farm_spread(const Farm *farm, const Spread *spread) {
    Hand hand = {.farm = farm};
    SCRATCH(scratch);
    size_t ranks = shard_ranks();
    Status status = hand_open(&scratch, ranks, &hand);
    if (ranks == 1) return status == OK ? farm_lead(&hand, spread, 1) : status;
    TRY(shard_agree(status));
    status = shard_is_root() ? farm_lead(&hand, spread, ranks) : farm_follow(&hand, spread);
    /* A worker's failure looks like a stop to rank 0, and takes precedence over it. */
    TRY(shard_agree(status == STOPPED ? OK : status));
    return shard_agree(status);
}
