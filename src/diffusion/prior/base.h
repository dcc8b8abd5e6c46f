/* The mixture of Gaussians that a learned prior's network corrects. A network alone blurs the gaps
 * between modes, and needs many more rows to find a covariance that differs among them. */
#pragma once

#include "core/arena.h"

/* Gaussians in z, each with its own covariance, under the cosine process. Their residual is added
 * to the network's. Those in use come first, and the rest have no weight; with none in use, the
 * base is the standard normal, whose residual is 0. */
typedef struct {
    size_t room, dimension;
    double *weights, *means, *covariances; /* one block, of base_size values */
} GaussianBase;

enum { MAX_BASE_COMPONENTS = 64 };

static inline size_t base_size(const GaussianBase *base) {
    return base->room * (1 + base->dimension + base->dimension * base->dimension);
}

static inline GaussianBase base_in_block(size_t room, size_t dimension, double *block) {
    return (GaussianBase){.room = room,
                          .dimension = dimension,
                          .weights = block,
                          .means = block + room,
                          .covariances = block + room * (1 + dimension)};
}

static inline size_t base_components(const GaussianBase *base) {
    size_t count = 0;
    while (count < base->room && base->weights[count] > 0) count++;
    return count;
}

/* With none in use. */
Status base_create(Arena *arena, size_t room, size_t dimension, GaussianBase *base);

/* Between two of the same size. */
void base_copy(const GaussianBase *from, const GaussianBase *to);

/* Multiplies the density by exp(slope y - curvature y^2 / 2) of y = direction.z, and normalises it.
 * The curvature is not negative. */
void base_tilt(const GaussianBase *base, const double *direction, double slope, double curvature);
