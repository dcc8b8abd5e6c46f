/* One strategy's walk through the days. */
#pragma once

#include "backtest/backtest.h"

/* A book is these series one after another. The last two have a value for each date and asset. */
typedef enum {
    BOOK_WEALTH,
    BOOK_RETURN,
    BOOK_CASH,
    BOOK_TURNOVER,
    BOOK_COST,
    BOOK_FALLBACK,
    BOOK_HOLDING_PERIOD,
    BOOK_WEIGHTS,
    BOOK_TRADES,
    BOOK_SERIES,
} BookSeries;

/* Where a series starts; BOOK_SERIES gives the book's size. */
static inline size_t book_offset(const Backtest *backtest, size_t series) {
    size_t plain = size_min(series, BOOK_WEIGHTS);
    return backtest->dates * (plain + (series - plain) * backtest->panel.assets);
}

static inline size_t book_length(const Backtest *backtest, size_t series) {
    return book_offset(backtest, series + 1) - book_offset(backtest, series);
}

/* Where a series has day 0. */
static inline size_t book_start(const Backtest *backtest, size_t series) {
    return backtest->first_date * (series < BOOK_WEIGHTS ? 1 : backtest->panel.assets);
}

/* `adjoints` has a record for each day, or is null on the closed-form route. */
Status backtest_walk(const Backtest *backtest, const Variant *variant, Strategy strategy,
                     const double *adjoints, double *book);
