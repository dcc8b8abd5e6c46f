/* The answer that a finished result leads with: today's decision, and what the certificate says. */
#pragma once

#include "io/store/store.h"
#include "portfolio/decode/row.h"
#include "portfolio/model/states.h"

/* A figure that the result lacks is NaN, and an array null. */
typedef struct {
    const char *prefix; /* of the groups whose first row is the decision */
    size_t assets, factors;
    char **asset_names;
    double state[MAX_STATE_SIZE], status;
    double *weights, *myopic, *unshifted, *orders, *closed_form, *weights_se, *bound_prices;
    double consumption_rate;
    double error[DECIDED], error_parts[CAUSES]; /* the parts are of the weights' */
    double gap, gain, gain_se;                  /* yearly returns; the gain is over myopic */
} Answer;

static inline bool answer_is_stored(Store *store) {
    return store_has(store, "reference/kkt_residual");
}

/* Today's decision; state 0's in a result that has none for today. */
Status answer_read(Arena *arena, Store *store, Answer *answer);

/* Fills `largest` with up to `most` assets, by falling size of weight or trade, and gives their
 * number. It passes over those of size 0, unless all assets fit. */
size_t answer_largest(const Answer *answer, size_t most, size_t *largest);
