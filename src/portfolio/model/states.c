#include "portfolio/model/states.h"

#include <math.h>

#include "portfolio/model/formulas.h"

StateRanges states_default_ranges(const Problem *problem) {
    const Market *market = &problem->market;
    double horizon = problem->investor.horizon;
    StateRanges ranges = {state_size(market), {{0.3, 3}, {horizon / 100, horizon}}};
    for (size_t f = 0; f < market->factors; f++) {
        double reach = 2 * market_factor_spread(market, f, horizon);
        ranges.range[STATE_FACTORS + f][0] = market->long_run_mean[f] - reach;
        ranges.range[STATE_FACTORS + f][1] = market->long_run_mean[f] + reach;
    }
    if (problem->formulas) formulas_default_ranges(problem, ranges.range);
    return ranges;
}

void states_draw(RandomStream stream, uint64_t index, const StateRanges *ranges, double *record) {
    for (size_t i = 0; i < ranges->size; i++) {
        double low = ranges->range[i][0], high = ranges->range[i][1];
        record[i] =
            fmin(low + (high - low) * random_uniform(stream, index * MAX_STATE_SIZE + i), high);
    }
}
