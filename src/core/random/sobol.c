#include "core/random/normals.h"

static const struct {
    uint16_t polynomial, initial[11];
} TABLE[SOBOL_DIMENSIONS - 1] = {
#include "core/random/sobol_table.inc"
};

static uint32_t reverse_bits(uint32_t word, int bits) {
    uint32_t reversed = 0;
    for (int bit = 0; bit < bits; bit++) reversed |= (word >> bit & 1U) << (bits - 1 - bit);
    return reversed;
}

/* For x^s + a_1 x^(s-1) + ... + a_s:  v_j = a_1 v_(j-1) ^ ... ^ a_s v_(j-s) ^ v_(j-s) / 2^s.
 * With the bits reversed, that division is a shift to the left. */
static void extend_directions(unsigned polynomial, const uint16_t *initial, uint32_t *direction) {
    int degree = 31 - __builtin_clz(polynomial);
    for (int j = 0; j < degree; j++) direction[j] = reverse_bits(initial[j], j + 1);
    for (int j = degree; j < SOBOL_BITS; j++) {
        direction[j] = direction[j - degree] << degree;
        for (int i = 1; i <= degree; i++)
            if (polynomial >> (degree - i) & 1U) direction[j] ^= direction[j - i];
    }
}

Status sobol_create(Arena *arena, const Sobol **sobol) {
    Sobol *made = NULL;
    TRY(NEW(arena, made, 1));
    for (int j = 0; j < SOBOL_BITS; j++) made->direction[0][j] = 1U << j;
    for (size_t d = 1; d < SOBOL_DIMENSIONS; d++)
        extend_directions(TABLE[d - 1].polynomial, TABLE[d - 1].initial, made->direction[d]);
    *sobol = made;
    return OK;
}
