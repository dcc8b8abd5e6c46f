#include "portfolio/estimate/tally.h"

#include <string.h>

static Status simulate(void *context, FarmItem item, size_t number, double *piece) {
    (void)item;
    const TallyPass *pass = context;
    return pass->simulate(pass->context, number, memset(piece, 0, pass->size));
}

static Status merge(void *context, FarmItem item, size_t number, const double *piece, double *sum) {
    (void)item, (void)number;
    const TallyPass *pass = context;
    size_t moments = (pass->size - pass->sums * sizeof(double)) / sizeof(Moments);
    for (size_t i = 0; i < pass->sums; i++) sum[i] += piece[i];
    for (size_t i = 0; i < moments; i++)
        moments_merge((Moments *)(sum + pass->sums) + i,
                      ((const Moments *)(piece + pass->sums))[i]);
    return OK;
}

static Status conclude(void *context, FarmItem item, const double *sum, size_t *pieces,
                       double *output) {
    (void)item, (void)pieces;
    memcpy(output, sum, ((const TallyPass *)context)->size);
    return OK;
}

Status tally_gather(Run *run, const char *stage, TallyPass pass, void *tally) {
    size_t size = pass.size / sizeof(double);
    Farm farm = {.input_size = 1,
                 .piece_size = size,
                 .sum_size = size,
                 .output_size = size,
                 .first_pieces = pass.blocks,
                 .context = &pass,
                 .simulate = simulate,
                 .merge = merge,
                 .conclude = conclude};
    return run_gather(run, stage, &farm, 1, (const double[]){0}, tally);
}
