/* A leaky-ReLU network's output, for less arithmetic than its size suggests.
 *
 * The lanes of a block are near one another, so most units keep one sign across it and are linear
 * there. Each layer is carried as a small matrix times a list of features: a constant, the inputs,
 * and the few earlier units that did change sign. Signs are read from every lane's own values, so
 * the result is the network's, up to rounding, wherever the lanes are. */
#pragma once

#include "core/net/pass.h"

typedef struct {
    FloatField *features;
    FloatField *maps[2]; /* for each unit, its coefficient on each feature; used in turn */
} Fold;

Status fold_create(Arena *arena, const Net *net, Fold *fold);

/* As net_forward, but only the output is left in `pass`. Serves any activation. */
SIMD_DECLARE(void, net_output,
             (const Net *net, const NetPass *pass, const Fold *fold, size_t lanes));
