/* From a history to a market. */
#pragma once

#include "history/history.h"
#include "history/ledoit_wolf.h"
#include "portfolio/model/problem.h"

enum { HISTORY_MIN_WINDOW = 10 };

/* What was used, for the resolved job. */
typedef struct {
    size_t window;
    double periods_per_year;
    DateText first_date, last_date;     /* of the returns */
    double shrinkage;                   /* Ledoit and Wolf's intensity */
    double latest_factors[MAX_FACTORS]; /* as known on the last date: the natural query state */
} Calibration;

/* Loads the files and fills the whole market, names included, in `arena`. */
Status history_calibrate(Arena *arena, const HistorySettings *settings, double rate, Market *market,
                         Calibration *calibration);

/* Calibrates one history on many windows and subsets of its names, as a backtest does. */
typedef struct {
    const HistorySettings *settings;
    double rate;
    History history;
    Predictors predictors;
    LedoitWolf *estimator; /* over history.returns; null with predictors */
} Calibrator;

/* Loads the files. `settings` must outlast the calibrator. */
Status calibrator_open(Arena *arena, const HistorySettings *settings, double rate,
                       Calibrator *calibrator);

/* Makes room in a market for up to `assets` names. */
Status calibrator_allocate(Arena *arena, const Calibrator *calibrator, size_t assets,
                           Market *market);

/* Fills that market from a window without gaps, in its returns or, from the row before it, in the
 * predictors. It reads no later row, and looks neither for splits nor for a singular covariance.
 * Windows of one length that move forward are the fastest. */
Status calibrator_fit(Calibrator *calibrator, const Window *window, Market *market,
                      Calibration *calibration);
