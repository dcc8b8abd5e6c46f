/* Errors of a smooth function of means, from independent replicates of a sample. */
#pragma once

#include <stdbool.h>

#include "core/stats/moments.h"

/* The mean of the replicates' means, without number `left_out` if there is such a one. */
double replicates_mean(const double *means, size_t count, size_t left_out);

/* The jackknife's standard error, from the estimates that each leave one replicate out. */
double replicates_error(const double *estimates, size_t count);

/* Of values that are not negative: whether one holds so much of their sum that no standard error
 * can be believed. The limit is 2.5% among 4,096 values, and falls as the error should. */
bool sum_is_dominated(Moments values);
