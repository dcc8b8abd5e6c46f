#include "portfolio/policy/radial.h"

#include "core/simd/vector.h"

/* x -= N^T N x */
static void keep_equalities(const Chart *chart, FloatField *x, FloatField *spare, size_t lanes) {
    if (chart->equalities.rows == 0) return;
    SIMD(dense_apply)(chart->equalities, x, spare + chart->assets, lanes);
    SIMD(dense_apply)(dense_transposed(chart->equalities), spare + chart->assets, spare, lanes);
    for (size_t i = 0; i < chart->assets; i++)
        EACH_FLOATS (l, lanes) FLOATS(x[i], l) -= FLOATS(spare[i], l);
}

/* How far each limit moves. A derivative has no centre to subtract. */
static void find_move(const Chart *chart, const ChartPass *pass, const float *centre,
                      size_t lanes) {
    for (size_t i = 0; i < chart->assets; i++)
        EACH_FLOATS (l, lanes)
            FLOATS(pass->move[i], l) = FLOATS(pass->squashed[i], l) - (centre ? centre[i] : 0);
    keep_equalities(chart, pass->move, pass->spare, lanes);
    SIMD(dense_apply)(chart->rows, pass->move, pass->move + chart->assets, lanes);
}

/* Without equalities the squashing has already kept the bounds. */
static size_t first_limit(const Chart *chart) {
    return chart->equalities.rows ? 0 : chart->assets;
}

/* gauge = max(1, move / room over all limits) */
static void find_gauge(const Chart *chart, const ChartPass *pass, size_t l) {
    size_t limits = chart->assets + chart->rows.rows;
    Floats gauge = floats_of(1), slope = {0}, binding = floats_of(-1);
    for (size_t j = first_limit(chart); j < limits; j++) {
        Floats move = FLOATS(pass->move[j], l);
        Floats per_room = floats_select(move > 0, floats_of(chart->per_room_above[j]),
                                        floats_of(chart->per_room_below[j]));
        Integers tighter = move * per_room > gauge;
        gauge = floats_at_least(gauge, move * per_room);
        slope = floats_select(tighter, per_room, slope);
        binding = floats_select(tighter, floats_of((float)j), binding);
    }
    FLOATS(*pass->gauge, l) = gauge;
    for (size_t j = first_limit(chart); j < limits; j++)
        FLOATS(pass->binding[j], l) = floats_select(binding == (float)j, slope, floats_of(0));
}

/* action = centre + move / gauge */
void SIMD(radial_forward)(const Chart *chart, const ChartPass *pass, size_t lanes) {
    find_move(chart, pass, chart->centre, lanes);
    EACH_FLOATS (l, lanes) {
        find_gauge(chart, pass, l);
        Floats shrink = 1 / FLOATS(*pass->gauge, l);
        for (size_t i = 0; i < chart->assets; i++) {
            Floats weight = chart->centre[i] + shrink * FLOATS(pass->move[i], l);
            weight = floats_at_least(weight, floats_of(chart->low[i])); /* against rounding */
            FLOATS(pass->action[i], l) = floats_at_most(weight, floats_of(chart->high[i]));
        }
    }
}

/* With g the action's gradient and a the gauge's:  (g - a g.move / gauge) / gauge */
void SIMD(radial_backward)(const Chart *chart, const ChartPass *pass, const ChartPass *back,
                           size_t lanes) {
    size_t n = chart->assets;
    SIMD(dense_apply)(dense_transposed(chart->rows), pass->binding + n, back->spare, lanes);
    EACH_FLOATS (l, lanes) {
        Floats shrink = 1 / FLOATS(*pass->gauge, l), along = {0};
        for (size_t i = 0; i < n; i++)
            along += shrink * FLOATS(back->action[i], l) * FLOATS(pass->move[i], l);
        for (size_t i = 0; i < n; i++) {
            Floats slope = FLOATS(pass->binding[i], l) + FLOATS(back->spare[i], l);
            FLOATS(back->squashed[i], l) = shrink * (FLOATS(back->action[i], l) - slope * along);
        }
    }
    keep_equalities(chart, back->squashed, back->spare, lanes);
}

/* From t w = move:  w' = (move' - w t') / t,  w'' = (move'' - 2 w' t' - w t'') / t */
void SIMD(radial_tangent)(const Chart *chart, const ChartPass *const pass[3], size_t lanes) {
    find_move(chart, pass[1], NULL, lanes);
    find_move(chart, pass[2], NULL, lanes);
    EACH_FLOATS (l, lanes) {
        Floats shrink = 1 / FLOATS(*pass[0]->gauge, l), first = {0}, second = {0};
        for (size_t j = first_limit(chart); j < chart->assets + chart->rows.rows; j++) {
            first += FLOATS(pass[0]->binding[j], l) * FLOATS(pass[1]->move[j], l);
            second += FLOATS(pass[0]->binding[j], l) * FLOATS(pass[2]->move[j], l);
        }
        for (size_t i = 0; i < chart->assets; i++) {
            Floats w = shrink * FLOATS(pass[0]->move[i], l);
            Floats rate = shrink * (FLOATS(pass[1]->move[i], l) - w * first);
            FLOATS(pass[1]->action[i], l) = rate;
            FLOATS(pass[2]->action[i], l) =
                shrink * (FLOATS(pass[2]->move[i], l) - 2 * rate * first - w * second);
        }
    }
}
