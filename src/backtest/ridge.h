/* One ridge regression for all names, of a later return on standardised past returns. */
#pragma once

#include "backtest/backtest.h"

enum { SIGNALS = 4, RIDGE_TERMS = 1 + SIGNALS };

typedef struct {
    const Backtest *backtest;
    struct RidgeSums *sums; /* for each row, made when first needed */
    double *signals;        /* SIGNALS x assets */
    double coefficients[RIDGE_TERMS];
} Ridge;

/* The first row at which a month of targets is known. */
size_t ridge_first_row(const Rules *rules);

Status ridge_create(Arena *arena, const Backtest *backtest, Ridge *ridge);

/* Fits the targets in the window that ends at row `known`. */
void ridge_fit(Ridge *ridge, size_t known);

/* Finds the signals at a row. */
void ridge_observe(Ridge *ridge, size_t row);

/* From those, a name's yearly return over the rate, and what each signal adds to it. */
double ridge_predict(const Ridge *ridge, size_t asset, double parts[SIGNALS]);

/* The autocorrelation of the AR(1) that lasts as long as this signal does. */
double ridge_persistence(const Rules *rules, size_t signal);
