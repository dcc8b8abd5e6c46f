/* Tells one security's fields from assets, by the numbers alone. The log ratio of two assets
 * wanders as a random walk does. That of two fields is about one move wide, and forgets itself by
 * the next row; and the open follows the last close. */
#include <math.h>

#include "history/sheet.h"

enum { SAMPLE_ROWS = 300, LEAST_ROWS = 10, FEW_COLUMNS = 16 };

/* Two bills may accrue alike, and are two assets. */
static const double LEAST_MOVE = 0.003;

typedef struct {
    double *logs;       /* of the sample's rows; NaN in gaps */
    double level, move; /* the mean logarithm, and its usual change */
    bool constant, volume;
    bool capped, floored;         /* another column stays just above it; just below */
    size_t follower;              /* a column near its last value, which may be chance */
    size_t high, low, open, twin; /* a column that stands so to this one, or TABLE_ABSENT */
} FieldProfile;

/* Of the log ratio d of two columns. */
typedef struct {
    double count, width; /* mean |d| */
    double churn;        /* von Neumann's ratio, mean(change^2) / variance: 2 for noise */
    bool above, below;   /* d >= 0 throughout; d <= 0 throughout */
} RatioShape;

/* `b` may be null, for a alone. */
static RatioShape shape_of(const double *a, const double *b, size_t rows) {
    RatioShape shape = {.above = true, .below = true};
    double sum = 0, squares = 0, changes = 0, before = NAN;
    for (size_t t = 0; t < rows; t++) {
        double d = a[t] - (b ? b[t] : 0);
        if (isnan(d)) continue;
        if (shape.count++ > 0) changes += (d - before) * (d - before);
        before = d;
        sum += d;
        squares += d * d;
        shape.width += fabs(d);
        shape.above &= d >= 0;
        shape.below &= d <= 0;
    }
    shape.width /= shape.count;
    shape.churn = changes / (squares - sum * sum / shape.count);
    return shape;
}

/* For a random walk, count x churn passes x with a chance of about exp(-x / 8). More columns give
 * chance more tries. */
static bool is_noise(RatioShape shape, size_t columns) {
    return shape.churn > 1 &&
           shape.count * shape.churn > 24 + 12 * log(fmax((double)columns / 4, 1));
}

/* The value that a sort would put at `rank`, by Hoare's selection. */
static double select_rank(double *values, int count, int rank) {
    for (int low = 0, high = count - 1; low < high;) {
        double pivot = values[rank];
        int i = low, j = high;
        while (i <= j) {
            while (values[i] < pivot) i++;
            while (pivot < values[j]) j--;
            if (i > j) break;
            double held = values[i];
            values[i++] = values[j];
            values[j--] = held;
        }
        if (j < rank) low = i;
        if (rank < i) high = j;
    }
    return values[rank];
}

/* The mean absolute change of normal moves, from the upper quartile, which no wrong cell sways. */
static double usual_change(double *sizes, size_t count) {
    return count ? 0.7 * select_rank(sizes, (int)count, (int)(3 * count / 4)) : 0;
}

/* A volume swings by tens of percent a row and swings back, and is mostly a whole number. */
static void profile(const Sheet *sheet, size_t column, size_t rows, FieldProfile *self) {
    const double *values = sheet->values + (sheet->rows - rows) * sheet->columns + column;
    double count = 0, squares = 0, products = 0, before = NAN, change = 0;
    double sizes[SAMPLE_ROWS];
    size_t changes = 0;
    bool whole = true;
    for (size_t t = 0; t < rows; t++) {
        double value = values[t * sheet->columns], level = self->logs[t] = log(value);
        if (isnan(value)) continue;
        whole &= value == floor(value);
        self->level += level;
        if (count++ > 0) {
            products += change * (level - before);
            change = level - before;
            squares += change * change;
            sizes[changes++] = fabs(change);
        }
        before = level;
    }
    self->level /= count;
    self->move = usual_change(sizes, changes);
    self->constant = count > 1 && squares == 0;
    self->high = self->low = self->open = self->twin = self->follower = TABLE_ABSENT;
    double reversal = -products / squares;
    bool swings = count >= LEAST_ROWS && self->move > 0.1 && reversal > 0.15;
    bool flat = self->level > log(1e4) && self->move > 0.01 &&
                is_noise(shape_of(self->logs, NULL, rows), sheet->columns);
    bool sure = reversal * sqrt(count) > 3.5 || (self->move > 0.2 && self->level > log(1e4));
    self->volume = whole && self->level > log(100)
                       ? swings || flat
                       : swings && sure && sheet->columns <= FEW_COLUMNS;
}

/* Whether two columns make the same move on most rows, as a close does with its adjusted close or
 * its market value. Two funds on one index differ by more. */
static bool is_multiple(const FieldProfile *a, const FieldProfile *b, size_t rows) {
    size_t moves = 0, same = 0;
    for (size_t t = 1; t < rows; t++) {
        double move = b->logs[t] - b->logs[t - 1], miss = a->logs[t] - a->logs[t - 1] - move;
        if (isnan(miss) || fabs(move) < 0.1 * b->move || move == 0) continue;
        moves++;
        same += fabs(miss) < 0.015 * b->move;
    }
    return moves >= LEAST_ROWS && 5 * same >= 4 * moves;
}

/* True only if mean |a - b| is above `width`, which most pairs show within a few rows. */
static bool are_apart(const double *a, const double *b, size_t rows, double width) {
    double room = width * (double)rows;
    for (size_t t = 0; t < rows && room >= 0; t++)
        if (!isnan(a[t] - b[t])) room -= fabs(a[t] - b[t]);
    return room < 0;
}

/* Notes what column a is to column b. */
static void relate(FieldProfile *profiles, size_t a, size_t b, size_t rows, size_t columns) {
    FieldProfile *self = &profiles[b];
    const FieldProfile *other = &profiles[a];
    if (columns <= FEW_COLUMNS && self->move > LEAST_MOVE && !self->volume &&
        is_multiple(other, self, rows))
        self->twin = a;
    if (self->volume || other->volume || !(fabs(other->level - self->level) < 3 * self->move))
        return;
    if (are_apart(other->logs, self->logs, rows, 3 * self->move)) return;
    RatioShape shape = shape_of(other->logs, self->logs, rows);
    if (shape.count < LEAST_ROWS || !(shape.width < 3 * self->move)) return;
    bool noise = is_noise(shape, columns), ordered = shape.above || shape.below;
    self->capped |= shape.above && shape.churn > 1;
    self->floored |= shape.below && shape.churn > 1;
    if (noise && shape.above) self->high = a;
    if (noise && shape.below) self->low = a;
    double overnight = shape_of(other->logs + 1, self->logs, rows - 1).width;
    if (!ordered && overnight < 0.75 * self->move) self->follower = a;
    if (!ordered && overnight < (noise ? 0.75 : 0.1) * self->move) self->open = a;
    if ((shape.churn > 0.7 && shape.count * shape.churn > 120) ||
        (ordered && shape.width < 0.1 * self->move))
        self->twin = a;
}

/* Whether every other column is the open, the high, the low or no price at all. */
static bool is_only_close(const FieldProfile *profiles, const ColumnTally *tallies, size_t columns,
                          size_t close) {
    const FieldProfile *self = &profiles[close];
    bool ranged = self->high != TABLE_ABSENT && self->low != TABLE_ABSENT;
    for (size_t c = 0; c < columns; c++) {
        bool priced = !profiles[c].volume && !profiles[c].constant &&
                      4 * tallies[c].faults <= tallies[c].numbers;
        if (priced && c != close && c != self->open &&
            !(ranged && (c == self->high || c == self->low)))
            return false;
    }
    return true;
}

static Status conclude(const char *path, const Sheet *sheet, const FieldProfile *profiles,
                       const ColumnTally *tallies, size_t *close) {
    size_t suspect = TABLE_ABSENT, partner = 0;
    for (size_t c = sheet->columns; c-- > 0;) {
        const FieldProfile *self = &profiles[c];
        if (self->open != TABLE_ABSENT && is_only_close(profiles, tallies, sheet->columns, c)) {
            *close = c;
            return OK;
        }
        size_t other = self->open != TABLE_ABSENT                                ? self->open
                       : self->high != TABLE_ABSENT && self->low != TABLE_ABSENT ? self->high
                                                                                 : self->twin;
        bool brief = sheet->rows < 2 * (size_t)LEAST_ROWS && sheet->columns <= FEW_COLUMNS / 2;
        if (other == TABLE_ABSENT && brief && self->capped && self->floored) other = self->follower;
        bool settled = suspect != TABLE_ABSENT && profiles[suspect].open != TABLE_ABSENT;
        if (other != TABLE_ABSENT && (!settled || self->open != TABLE_ABSENT))
            suspect = c, partner = other;
    }
    if (suspect != TABLE_ABSENT)
        return FAIL(
            BAD_INPUT,
            "%s: \"%s\" and \"%s\" look like fields of one security (open, close, bid, ask), "
            "not like two assets; list the columns of closing prices, as in "
            "`assets: [\"%s\"]`",
            path, sheet->names[partner], sheet->names[suspect], sheet->names[suspect]);
    for (size_t c = 0; c < sheet->columns; c++)
        if (profiles[c].volume)
            return FAIL(BAD_INPUT,
                        "%s: \"%s\" swings like a traded volume, a field of one security, and not "
                        "like a price; leave it out with `ignore`, or list the prices in `assets`",
                        path, sheet->names[c]);
    return OK;
}

Status fields_find_close(const char *path, const Sheet *sheet, const ColumnTally *tallies,
                         size_t *close) {
    SCRATCH(scratch);
    size_t rows = size_min(sheet->rows, SAMPLE_ROWS), columns = sheet->columns;
    FieldProfile *profiles = NULL;
    *close = TABLE_ABSENT;
    if (columns < 2 || rows < LEAST_ROWS) return OK;
    TRY(NEW(&scratch, profiles, columns));
    for (size_t c = 0; c < columns; c++) {
        TRY(NEW(&scratch, profiles[c].logs, rows));
        profile(sheet, c, rows, &profiles[c]);
    }
    for (size_t b = 0; b < columns && columns <= MAX_ASSETS; b++)
        for (size_t a = 0; a < columns; a++)
            if (a != b) relate(profiles, a, b, rows, columns);
    return conclude(path, sheet, profiles, tallies, close);
}
