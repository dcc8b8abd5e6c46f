#include "core/random/random.h"

#include <math.h>

#include "core/random/philox.h"

static philox4x32_ctr_t words_at(RandomStream stream, uint64_t position) {
    return philox_words(stream, (uint32_t)position, (uint32_t)(position >> 32), 0);
}

/* The centre of one of 2^52 cells. */
static double to_uniform(uint32_t high, uint32_t low) {
    return ((double)(((uint64_t)high << 32 | low) >> 12) + 0.5) * 0x1p-52;
}

double random_uniform(RandomStream stream, uint64_t position) {
    philox4x32_ctr_t words = words_at(stream, position);
    return to_uniform(words.v[0], words.v[1]);
}

/* Box and Muller: sqrt(-2 log U) cos(2 pi V). */
double random_normal(RandomStream stream, uint64_t position) {
    philox4x32_ctr_t words = words_at(stream, position);
    double radius = sqrt(-2 * log(to_uniform(words.v[0], words.v[1])));
    return radius * cos(2 * M_PI * to_uniform(words.v[2], words.v[3]));
}
