/* Figures of merit, and their standard errors by a circular block bootstrap. */
#pragma once

#include "backtest/backtest.h"

enum { METRICS = 8 };

extern char *const METRIC_NAMES[METRICS];

/* One strategy's series over the days and the last date. */
typedef struct {
    const double *wealth, *turnover, *cost;
} Track;

/* A row for each strategy, and then the decoder's figures less those of each later strategy. */
typedef double Figures[2 * STRATEGIES - 1][METRICS];

typedef struct {
    Figures value, error;
} Scores;

/* The bootstrap's block, in periods. */
size_t metrics_block(size_t days);

Status metrics_score(const Backtest *backtest, const Track tracks[STRATEGIES], Scores *scores);
