/* A learned prior's tails, beside the table's own and a Gaussian's. */
#pragma once

#include "diffusion/paths/sde.h"
#include "runtime/run/run.h"

enum { TAILS_HELD_OUT, TAILS_ALL_ROWS, TAILS_GAUSSIAN, TAILS_LEARNED, TAIL_SOURCES };
#define TAIL_SOURCE_NAMES "held_out", "all_rows", "gaussian", "learned"

enum { TAIL_STATISTICS = 7 };
#define TAIL_STATISTIC_NAMES "mean", "std", "kurtosis", "0.1%", "1%", "99%", "99.9%"

/* A series is a column, or lastly their average: an equally weighted portfolio, if they are
 * returns. A quantile is NaN if no row lies so far out. */
typedef double SeriesTails[TAIL_SOURCES][TAIL_STATISTICS];

/* How many paths are drawn from the prior. */
size_t tails_paths(size_t columns);

/* Collective. Fills columns + 1 series, on rank 0. The Gaussian is that of the rows
 * learned from. */
Status tails_measure(Run *run, const Diffusion *model, const TrainingSet *set, uint64_t seed,
                     SeriesTails *tails);
