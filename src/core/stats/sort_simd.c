#include "core/stats/sort.h"

#include "core/simd/vector.h"

INLINE void order(double *first, double *second) {
    Doubles a = DOUBLES(first, 0), b = DOUBLES(second, 0);
    Longs swap = (Longs)(a > b);
    DOUBLES(first, 0) = doubles_select(swap, b, a);
    DOUBLES(second, 0) = doubles_select(swap, a, b);
}

/* Such as the weights that every path leaves at a limit. */
static bool are_level(const double *first, size_t width) {
    Longs differ = {0};
    for (size_t row = 1; row < MAX_LANES; row++)
        differ |= (Longs)(DOUBLES(first, row * width) != DOUBLES(first, 0));
    return !longs_signs(differ);
}

/* Batcher's bitonic network, whose comparisons do not depend on the values. Two sorted runs are
 * merged by comparing one with the other reversed, and then at ever smaller distances. */
void SIMD(sort_columns)(double *rows, size_t width) {
    EACH_DOUBLES (column, width) {
        if (are_level(rows + column, width)) continue;
        for (size_t run = 1; run < MAX_LANES; run *= 2)
            for (size_t distance = run; distance; distance /= 2)
                for (size_t pair = 0; pair < MAX_LANES / 2; pair++) {
                    size_t row = pair + (pair & -distance);
                    size_t other = row ^ (distance == run ? 2 * run - 1 : distance);
                    order(rows + row * width + column, rows + other * width + column);
                }
    }
}
