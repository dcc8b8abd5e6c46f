/* A history of prices or returns, read from a user's file into a panel. */
#pragma once

#include "core/arena.h"

/* The first value of each is "not stated"; the names are those of the others, in order. */
typedef enum { UNIT_UNSTATED, UNIT_FRACTION, UNIT_PERCENT } HistoryUnit;
typedef enum { DATES_UNSTATED, DATES_DMY, DATES_MDY, DATES_YMD } DateOrder;

#define HISTORY_UNIT_NAMES "fraction", "percent"
#define DATE_ORDER_NAMES "dmy", "mdy", "ymd"

/* The keys of market.history.predictors. */
typedef struct {
    const char *file; /* null for no predictors */
    char **columns;   /* each NAME, NAME/NAME, NAME-NAME, or log(...) of one of those */
    size_t count;
    size_t lag; /* rows of the file by which publication trails the date */
} PredictorSettings;

/* The keys of market.history. Zero or null means that a key is absent. */
typedef struct {
    const char *prices, *returns; /* a path: exactly one of the two */
    HistoryUnit unit;             /* of returns */
    size_t window;                /* returns */
    double periods_per_year;
    DateOrder date_order;
    char *const *assets; /* the columns to keep, in this order */
    size_t asset_count;
    const char *last_date; /* YYYY-MM-DD, YYYY-MM or a row counter */
    bool excess;           /* the returns are already net of the rate */
    bool verified_jumps;   /* moves that look like splits are real */
    double mean_shrinkage; /* 0 to 1, toward the mean of all assets */
    PredictorSettings predictors;
} HistorySettings;

/* A date is YYYYMMDD. A month or a year stands as its last day, and a row counter as itself. */
typedef int32_t Date;

typedef enum { CALENDAR_DAYS, CALENDAR_MONTHS, CALENDAR_YEARS, CALENDAR_COUNTER } Calendar;

typedef struct {
    const char *path;
    size_t periods, assets;
    Calendar calendar;
    Date *dates;   /* periods, rising */
    size_t *lines; /* periods: where each date first stands in the file */
    char **names;
    double *returns; /* periods x assets: simple, up to that date; NaN in gaps and prices' row 0 */
    double *prices;  /* periods x assets, NaN in gaps; null if the file holds returns */
    double periods_per_year;
} History;

/* Reads and checks the whole panel up to last_date. It points into `settings`. */
Status history_load(Arena *arena, const HistorySettings *settings, History *history);

/* Predictor series, as they were known on each date of a history. */
typedef struct {
    const char *path;
    size_t count; /* 0 without predictors */
    char **names;
    double *values; /* the history's periods x count; NaN where there is no current value */
    bool *fresh;    /* periods: a new row of the file became known on that date */
} Predictors;

Status predictors_load(Arena *arena, const HistorySettings *settings, const History *history,
                       Predictors *predictors);

/* Refuses prices that look unadjusted for splits in rows first <= t < end. */
Status history_check_splits(const History *history, size_t first, size_t end);

typedef struct {
    char text[16];
} DateText;

DateText history_date_text(Calendar calendar, Date date);

static inline DateText history_date_at(const History *history, size_t row) {
    return history_date_text(history->calendar, history->dates[row]);
}

/* The number of rows dated up to and including `date`, which is written as last_date is. */
Status history_rows_through(const History *history, const char *date, size_t *rows);
