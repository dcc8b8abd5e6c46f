/* Quantiles, by date, of what a policy brings under the real measure.
 *
 * Each block of paths is one scrambling of Sobol' points, and gives its own quantiles; the answer
 * is their mean. A quarter of the blocks are walked again at half the steps. */
#pragma once

#include "portfolio/model/states.h"
#include "portfolio/policy/policy.h"
#include "runtime/run/run.h"

enum { QUANTILES = 5 };

extern const double QUANTILE_LEVELS[QUANTILES];

/* What is tracked: wealth, consumption in money a year, and then each weight. */
enum { TRACK_WEALTH, TRACK_CONSUMPTION, TRACK_WEIGHTS };

typedef struct {
    const Policy *policy;
    double state[MAX_STATE_SIZE];
    double level;        /* of final wealth, below which a path falls short */
    size_t paths, steps; /* the steps, an even number, are from one date to the next */
} OutcomeOrder;

/* The dates are whole years from the state, and lastly the horizon. */
size_t outcome_dates(double horizon);
double outcome_year(double horizon, size_t date);

/* Both arrays are by date, quantile and tracked value. An error is of sampling, of the time step,
 * and of reading a quantile between two paths, together. */
typedef struct {
    double *values, *errors;
    double shortfall, shortfall_error;
} Outcomes;

/* Collective. */
Status outcomes_simulate(Arena *arena, Run *run, const char *stage, const OutcomeOrder *order,
                         Outcomes *outcomes);
