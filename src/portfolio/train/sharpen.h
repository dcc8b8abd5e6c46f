/* A tighter bound, from a copy of the critic that trains for longer.
 *
 * Where limits pin the weights, decisions settle long before the critic's slopes do, and the bound
 * feels those slopes. Any critic gives a true bound, so the job's own is left as it is. */
#pragma once

#include "portfolio/estimate/bound.h"
#include "portfolio/estimate/evaluate.h"

/* Collective. `bound` is that of the comparison's first policy, which is a critic's. If the critic
 * is to blame for much of it, and the copy does better, it is replaced. */
Status bound_sharpen(Run *run, const char *stage, const PolicyComparison *comparison,
                     const BoundSettings *settings, DualBound *bound);
