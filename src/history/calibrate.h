/* From a history to a market. */
#pragma once

#include "history/history.h"
#include "portfolio/model/problem.h"

enum { HISTORY_MIN_WINDOW = 10 };

/* What was used, and what standard errors need. */
typedef struct Calibration {
    size_t window;
    double periods_per_year;
    DateText first_date, last_date;     /* of the returns */
    double shrinkage;                   /* the estimator's intensity */
    double latest_factors[MAX_FACTORS]; /* as known on the last date: the natural query state */
    double years;                       /* that the estimates rest on */
    size_t periods;     /* the returns, once compounded to the predictors' frequency */
    double *kurtosis;   /* each asset's, less 3; from history_calibrate only */
    double latest_rate; /* of the series; NaN without one */
    double mean_factors[MAX_FACTORS];
    /* P, factors x factors. The errors of two assets' loadings have the covariance Sigma_ij P. */
    double precision[MAX_FACTORS * MAX_FACTORS];
    double correction[MAX_FACTORS * MAX_FACTORS]; /* G, where the bias correction added C G to A */
    double reversion_se[MAX_FACTORS], reversion_bias[MAX_FACTORS];
    bool floored[MAX_FACTORS]; /* the reversion is the least allowed, and not an estimate */
    double mean_shrinkage;
    bool means_given; /* by the job, and so without an error */
} Calibration;

/* Yearly rates, for each row of a history: that of the period up to it, and that known at it. NaN
 * where the series does not reach, and null without one. */
typedef struct {
    double *paid, *known;
} CashRates;

/* Loads the files and fills the whole market, names included, in `arena`. `rate` is the cash
 * rate, which a series replaces in the past. */
Status history_calibrate(Arena *arena, const HistorySettings *settings, double rate, Market *market,
                         Calibration *calibration);

/* Calibrates one history on many windows and subsets of its names, as a backtest does. */
typedef struct {
    const HistorySettings *settings;
    double rate;
    History history;
    Predictors predictors;
    CashRates cash;
    double *returns;              /* the history's, less the cash rate if that is a series */
    RollingCovariance *estimator; /* over `returns`; null with predictors */
} Calibrator;

/* Loads the files. `settings` must outlast the calibrator. */
Status calibrator_open(Arena *arena, const HistorySettings *settings, double rate,
                       Calibrator *calibrator);

/* Instead, for one that has only its settings and rate: opens it on the dates that the names share,
 * and chooses and checks the window that history_calibrate fits. */
Status calibrator_open_window(Arena *arena, Calibrator *calibrator, Window *window);

/* Makes room in a market for up to `assets` names. */
Status calibrator_allocate(Arena *arena, const Calibrator *calibrator, size_t assets,
                           Market *market);

/* Fills that market from a window whose returns are all numbers.
 * It reads no later row, and looks neither for splits nor for a singular covariance.
 * Windows of one length that move forward are the fastest. */
Status calibrator_fit(Calibrator *calibrator, const Window *window, Market *market,
                      Calibration *calibration);
