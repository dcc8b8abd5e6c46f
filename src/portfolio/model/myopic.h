/* The myopic portfolio at the factors' long-run means, which maximises the certain growth rate
 * r + u.(alpha + A theta) - gamma u.Sigma u / 2  within the mandate. */
#pragma once

#include "portfolio/model/problem.h"

/* Fills n weights, and the rate unless `growth` is null. */
Status myopic_at_means(const Problem *problem, double *weights, double *growth);
