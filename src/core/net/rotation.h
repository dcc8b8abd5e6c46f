/* Each layer's own basis for Adam, after Vyas and others' SOAP. With G a layer's gradient, biases
 * as its last column, the bases are the eigenvectors of running means of G G^T and G^T G. Adam in
 * those bases is close to a Gauss-Newton method, and fits a smooth target far more closely. */
#pragma once

#include "core/net/net.h"

/* The floats of state: for each layer and each side, the running mean and its eigenvectors. */
size_t rotation_size(const Net *net);

/* The floats of work space that the functions below need. */
size_t rotation_work_size(const Net *net);

/* Adds a gradient, laid out as the parameters, to the running means. */
void rotation_observe(const Net *net, float *state, const float *gradient, float *work);

/* Turns the bases towards the means' eigenvectors, by one step of orthogonal iteration. Each vector
 * stays near its place and keeps its sign, so Adam's moments still apply. `first` finds them
 * outright. */
Status rotation_refresh(const Net *net, float *state, bool first, float *work);

/* In place: takes values laid out as the parameters into the bases, or back out of them. */
void rotation_apply(const Net *net, const float *state, bool back, float *values, float *work);
