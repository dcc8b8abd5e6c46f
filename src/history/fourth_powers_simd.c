#include <math.h>
#include <string.h>

#include "core/simd/vector.h"
#include "history/fourth_powers.h"

INLINE Doubles load(const double *values, size_t count) {
    Doubles loaded = {0};
    memcpy(&loaded, values, count * sizeof(double));
    return loaded;
}

INLINE double add_lanes(Doubles values) {
    double sum = 0;
    for (size_t lane = 0; lane < DOUBLE_LANES; lane++) sum += values[lane];
    return sum;
}

INLINE Doubles square(const double *row, const double *centres, const double *scales,
                      size_t count) {
    Doubles x = load(row, count);
    Longs known = (Longs)(x >= -INFINITY);
    Doubles z =
        (doubles_select(known, x, doubles_of(0)) - load(centres, count)) * load(scales, count);
    return z * z;
}

FourthPowers SIMD(sum_fourth_powers)(const double *rows, size_t count, size_t width,
                                     const double *centres, const double *scales) {
    size_t rest = width % DOUBLE_LANES, whole = width - rest;
    FourthPowers sums = {0};
    for (const double *row = rows; row < rows + count * width; row += width) {
        Doubles squares = {0};
        if (rest) squares = square(row + whole, centres + whole, scales + whole, rest);
        Doubles fourths = squares * squares;
        EACH_DOUBLES (i, whole) {
            Doubles next = square(row + i, centres + i, scales + i, DOUBLE_LANES);
            squares += next;
            fourths += next * next;
        }
        double length = add_lanes(squares);
        sums.whole += length * length;
        sums.diagonal += add_lanes(fourths);
    }
    return sums;
}
