/* Expected utility, in the units of walk.h: the sum of a path's term weights, or under log utility
 * the sum of its discounted log amounts. */
#pragma once

#include "portfolio/paths/walk.h"

/* Adds the walk's present term to each lane's value. */
void value_add_term(const Walk *walk, double *values);

typedef struct {
    double value, mass; /* mass: the sum of the term weights, which is X lambda_X */
} CertainValue;

/* Of an investor whose wealth earns the certain rate `growth`, and who consumes as is best. */
CertainValue value_steady(const Investor *investor, double growth, double horizon, size_t steps);

/* The log of the factor on wealth that makes `steady` worth `value`. */
double value_log_gain(const Investor *investor, CertainValue steady, double value);
