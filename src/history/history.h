/* A history of prices or returns, read from a user's file into a panel. */
#pragma once

#include "core/arena.h"
#include "core/limits.h"
#include "history/covariance.h"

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
    size_t lags[MAX_FACTORS]; /* rows of the file by which each one's publication trails its date */
    bool correct_bias;
    bool no_rates; /* none is an interest rate, whatever it looks like */
} PredictorSettings;

/* The keys of market.history.rate. */
typedef struct {
    const char *file; /* null for a constant rate */
    char *column;     /* null for the only one */
    HistoryUnit unit;
} RateSettings;

/* Keys that say what a file's layout leaves open. */
typedef struct {
    size_t header_line;
    char **date_columns; /* one, or the year's, the month's and perhaps the day's */
    size_t date_column_count;
    const char *name_column, *field;
    char **ignored;
    size_t ignored_count;
} LayoutSettings;

/* The keys of market.history. Zero or null means that a key is absent. */
typedef struct {
    const char *prices, *returns; /* a path: exactly one of the two */
    HistoryUnit unit;             /* of returns */
    size_t window;                /* returns */
    double periods_per_year;
    DateOrder date_order;
    char *const *assets; /* the columns to keep, in this order */
    size_t asset_count;
    LayoutSettings layout;
    const char *first_date, *last_date; /* YYYY-MM-DD, YYYY-MM or a row counter */
    bool excess;                        /* the returns are already net of the rate */
    bool verified_jumps;                /* moves that look like splits are real */
    double mean_shrinkage;              /* 0 to 1, toward the mean of all assets */
    char **real_moves, **splits;        /* each "NAME DATE" */
    double *split_shares;               /* new for one old */
    size_t real_move_count, split_count;
    CovarianceMethod estimator;
    RateSettings rate;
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
    const char *date_heading;
    int step;   /* the usual days between dates */
    int *spans; /* periods: the days that each return covers; 0 if unknown */
    /* Each is periods x assets. */
    bool *quoted;    /* the file has the value */
    bool *verified;  /* the job says that the move is real */
    double *returns; /* simple, up to that date; short gaps are filled, and the others are NaN */
    double *prices;  /* NaN in gaps; null if the file holds returns */
    double *stated;  /* the returns as the file has them; null if it holds prices */
    double periods_per_year;
} History;

/* Reads and checks the whole panel up to last_date. It points into `settings`. */
Status history_load(Arena *arena, const HistorySettings *settings, History *history);

/* Predictor series, on the dates of a history. */
typedef struct {
    const char *path;
    size_t count; /* 0 without predictors */
    char **names;
    double *values; /* periods x count, as known on each date; NaN without a current value */
    double *dated;  /* the same without the lags: the process itself */
    size_t *rows;   /* periods: the file's row behind `dated`, or SIZE_MAX */
    size_t *public; /* periods: how many of the file's rows are known in every column */
    bool combined[MAX_FACTORS]; /* a ratio or a difference of two columns */
} Predictors;

/* Whether a new row of the file is dated at this row of the history. */
static inline bool predictors_are_fresh(const Predictors *predictors, size_t row) {
    return row == 0 || predictors->rows[row] != predictors->rows[row - 1];
}

Status predictors_load(Arena *arena, const HistorySettings *settings, const History *history,
                       Predictors *predictors);

/* Refuses spikes that revert and, if asked, what look like splits, in rows first <= t < end. */
Status history_check_jumps(const History *history, bool splits, size_t first, size_t end);

typedef struct {
    char text[16];
} DateText;

DateText history_date_text(Calendar calendar, Date date);

static inline DateText history_date_at(const History *history, size_t row) {
    return history_date_text(history->calendar, history->dates[row]);
}

/* The number of rows dated up to and including `date`, which is written as last_date is. */
Status history_rows_through(const History *history, const char *date, size_t *rows);

/* The number of rows before that day, month or year. */
Status history_rows_before(const History *history, const char *date, size_t *rows);

/* The number of rows before a date. */
size_t history_row_of(const History *history, Date date);

/* Days between two rows; a counter's own difference. */
int history_days(const History *history, size_t from, size_t to);
