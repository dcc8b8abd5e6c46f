/* Least squares on a design that is generated a chunk at a time, and never stored. */
#pragma once

#include "core/arena.h"

enum { REGRESSION_CHUNK = 128 };

typedef double DesignRow[REGRESSION_CHUNK];

typedef struct {
    size_t regressors, responses, groups;
    /* The regressors are known to be standard normal, and the slopes are the means of x y. */
    bool raw_moment;
    /* Fills one row for each regressor, for units first ... first + count - 1. */
    void (*design)(void *context, size_t first, size_t count, DesignRow *rows);
    void *context;
    DesignRow *rows, *influence;
    double *inverse, *moments, *slopes;
} Regression;

/* Adds the work space to a regression whose other fields are set. */
Status regression_prepare(Arena *arena, Regression *regression);

/* Sums over fits, each weighted by its units, which are to be divided by the units in all. */
typedef struct {
    double *slopes;     /* responses x regressors */
    double *variances;  /* the same, by HC1; to be divided twice */
    double *deviations; /* groups x regressors: the first response's, a unit's group being its
                           number modulo `groups` */
} RegressionSums;

/* Fits units first ... first + count - 1, with an intercept; `values` is count x responses. */
Status regression_add(Regression *regression, size_t first, size_t count, const double *values,
                      RegressionSums sums);
