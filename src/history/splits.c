/* A split divides a price by a round number and leaves the market calm; a crash comes with large
 * moves around it. So a jump is judged by its ratio, and by its size in the name's moves nearby. */
#include <math.h>

#include "history/history.h"

enum { ROWS_BEFORE = 20, ROWS_AFTER = 10, LEAST_MOVES = 4, LEAST_SUSPECTS = 4 };

/* A jump's size is counted in typical nearby moves. One of size CERTAIN is refused, and so are
 * those of size SUSPECT if they come more often than real crashes do. */
static const double CERTAIN = 20, SUSPECT = 6, CRASHES_A_NAME_YEAR = 0.01;

typedef struct {
    size_t row, asset;
    double size;
    double shares; /* new for one old, or old for one new */
} Jump;

/* The mean absolute log return; days without a trade say nothing. */
static double mean_move(const History *history, size_t asset, size_t first, size_t end) {
    double total = 0;
    size_t count = 0;
    for (size_t t = first; t < end; t++) {
        double value = history->returns[t * history->assets + asset];
        if (isnan(value) || value == 0 || value <= -1) continue;
        total += fabs(log1p(value));
        count++;
    }
    return count >= LEAST_MOVES ? total / (double)count : 0;
}

/* Size 0 if the move is near no split's ratio. */
static Jump judge(const History *history, size_t row, size_t asset) {
    double ratio = 1 + history->returns[row * history->assets + asset];
    double factor = fmax(ratio, 1 / ratio);
    Jump jump = {row, asset, 0, factor < 1.75 ? 1.5 : round(factor)};
    double before = mean_move(history, asset, row - size_min(row, ROWS_BEFORE), row);
    double after =
        mean_move(history, asset, row + 1, size_min(row + 1 + ROWS_AFTER, history->periods));
    double move = fmax(before, after);
    if (move > 0 && fabs(log(factor / jump.shares)) < fmin(0.02 + 3 * move, 0.15))
        jump.size = log(factor) / move;
    return jump;
}

static void describe(const History *history, Jump jump) {
    error_set("%s, line %zu: \"%s\" moves %+.0f%% at %s, as in a split of %g to 1", history->path,
              history->lines[jump.row], history->names[jump.asset],
              100 * history->returns[jump.row * history->assets + jump.asset],
              history_date_at(history, jump.row).text, jump.shares);
}

Status history_check_splits(const History *history, size_t first, size_t end) {
    Jump worst = {0}, worst_common = {0};
    size_t suspects = 0, width = history->assets;
    for (size_t i = first * width; i < end * width; i++) {
        double value = history->returns[i];
        if (!((value < -0.3 && value > -1) || value > 0.8)) continue;
        Jump jump = judge(history, i / width, i % width);
        /* Real falls of a third and takeovers that double a price are too common to refuse. */
        Jump *record = jump.shares < (value > 0 ? 3 : 2) ? &worst_common : &worst;
        if (jump.size > record->size) *record = jump;
        suspects += record == &worst && jump.size >= SUSPECT;
    }
    double name_years = (double)((end - first) * width) / history->periods_per_year;
    bool many = suspects >= LEAST_SUSPECTS && (double)suspects > CRASHES_A_NAME_YEAR * name_years;
    if (many || worst.size >= CERTAIN) {
        describe(history, worst);
        return FAIL(BAD_INPUT,
                    "%s (%zu such move(s) in all); use prices adjusted for splits, or set "
                    "`verified_jumps: true` if the moves are real",
                    error_message(), suspects);
    }
    if (!suspects && worst_common.size < CERTAIN) return OK;
    describe(history, suspects ? worst : worst_common);
    notice("%s; it is taken as a real move", error_message());
    return OK;
}
