/* The samples of a block of paths, kept so that the critic can be fitted to them some epochs later.
 *
 * A sample pushes on each output of the network. As the output moves, so does the push:
 *
 *     push = first push + stiffness (output - first output)
 */
#pragma once

#include "core/net/pass.h"

typedef struct {
    size_t lanes, nodes; /* the second counts those kept */
    float *values;
} Samples;

/* With room for `nodes` nodes. */
Status samples_create(Arena *arena, const Net *net, size_t lanes, size_t nodes, Samples *samples);

/* Keeps a node: the inputs and outputs in `pass`, and the pushes in `back`. */
void samples_keep(Samples *samples, const Net *net, const NetPass *pass, const NetPass *back,
                  FloatField *stiffness);

/* Adds their gradient under the net's present parameters, and forgets them. The passes are work
 * space. */
void samples_spend(Samples *samples, const Net *net, const NetPass *pass, const NetPass *back,
                   float *gradient);
