/* Boxes of states, and uniform draws from them. */
#pragma once

#include "core/random/random.h"
#include "portfolio/model/problem.h"

enum { MAX_STATE_SIZE = STATE_FACTORS + MAX_FACTORS };

/* The least and greatest of each part of a state record. */
typedef struct {
    size_t size;
    double range[MAX_STATE_SIZE][2];
} StateRanges;

/* Wealth 0.3 to 3, horizon 0.01 T to T, and factors within two spreads of their long-run means. */
StateRanges states_default_ranges(const Problem *problem);

/* Record number `index` of a stream, uniform in the ranges. */
void states_draw(RandomStream stream, uint64_t index, const StateRanges *ranges, double *record);
