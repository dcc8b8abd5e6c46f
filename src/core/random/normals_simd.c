#include "core/random/normals.h"

#include "core/random/philox.h"
#include "core/simd/vector.h"

enum { WORDS_A_CALL = 4 };

/* The chance p of a normal lying further out, on its side, than the centre of the cell that `word`
 * names. It is never 0. */
INLINE Floats tail_chance(Words word) {
    Integers folded = (Integers)word ^ ((Integers)word >> 31);
    return (__builtin_convertvector(folded, Floats) + 0.5F) * 0x1p-32F;
}

/* The normal quantile, by the seven-digit rational approximations of Wichura's AS 241. The
 * logarithms come in a loop of their own, which keeps the coefficients in registers. */
static void words_to_normals(const uint32_t *words, float *normals, size_t lanes) {
    EACH_FLOATS (l, lanes) FLOATS(normals, l) = floats_log(tail_chance(WORDS(words, l)));
    EACH_FLOATS (l, lanes) {
        Floats q = 0.5F - tail_chance(WORDS(words, l)), r = 0.180625F - q * q;
        Floats t = floats_sqrt(-FLOATS(normals, l)) - 1.6F;
        Floats above = floats_select(
            r >= 0,
            q * (((59.10937472F * r + 159.29113202F) * r + 50.434271938F) * r + 3.3871327179F),
            ((0.17023821103F * t + 1.3067284816F) * t + 2.75681539F) * t + 1.4234372777F);
        Floats below =
            floats_select(r >= 0, ((67.1875636F * r + 78.757757664F) * r + 17.895169469F) * r + 1,
                          (0.12021132975F * t + 0.7370016425F) * t + 1);
        FLOATS(normals, l) = (Floats)((Words)(above / below) ^ (~WORDS(words, l) & 0x80000000U));
    }
}

INLINE Words reverse_bits(Words x) {
    x = x >> 16 | x << 16;
    x = (x >> 8 & 0x00FF00FFU) | (x & 0x00FF00FFU) << 8;
    x = (x >> 4 & 0x0F0F0F0FU) | (x & 0x0F0F0F0FU) << 4;
    x = (x >> 2 & 0x33333333U) | (x & 0x33333333U) << 2;
    return (x >> 1 & 0x55555555U) | (x & 0x55555555U) << 1;
}

/* A bijection in which every bit depends on every other; the multipliers are MurmurHash3's. */
INLINE Words mix(Words x) {
    x = (x ^ x >> 16) * 0x85EBCA6BU;
    x = (x ^ x >> 13) * 0xC2B2AE35U;
    return x ^ x >> 16;
}

/* Owen's nested scrambling as a hash in which a bit depends only on those below it, after Laine
 * and Karras, with Vegdahl's multipliers. A uniform `shift` makes every point uniform. */
INLINE Words scramble(Words x, Words shift, Words multiplier) {
    x ^= x * 0x3D20ADEAU;
    x = (x + shift) * (multiplier | 1U);
    x ^= x * 0x05526C56U;
    return x ^ x * 0x53A22864U;
}

/* `varying` holds the bits in which the lanes' points differ. */
static void sobol_words(const Draws *draws, size_t dimension, uint32_t varying, uint32_t *words) {
    const uint32_t *direction = draws->sobol->direction[dimension];
    philox4x32_ctr_t key = philox_words(draws->stream, 0, UINT32_MAX, (uint32_t)dimension);
    uint32_t common = 0;
    for (uint32_t bits = draws->point[0] & ~varying; bits; bits &= bits - 1)
        common ^= direction[__builtin_ctz(bits)];
    size_t lanes = draws->lanes;
    EACH_FLOATS (l, lanes) WORDS(words, l) = common + (Words){0};
    for (uint32_t bits = varying; bits; bits &= bits - 1) {
        uint32_t bit = bits & -bits, number = direction[__builtin_ctz(bits)];
        EACH_FLOATS (l, lanes)
            WORDS(words, l) ^= (Words)((WORDS(draws->point, l) & bit) == bit) & number;
    }
    EACH_FLOATS (l, lanes) {
        Words seed = mix(WORDS(draws->sequence, l) * (key.v[0] | 1U) + key.v[1]);
        Words multiplier = (seed * (key.v[2] | 1U)) >> 16;
        WORDS(words, l) = reverse_bits(scramble(WORDS(words, l), seed + key.v[3], multiplier));
    }
}

/* One round of Philox on words that lie in the low halves of wide lanes. The high halves hold
 * leftovers, which nothing reads. */
INLINE void philox_round(Longs *x, uint32_t low_key, uint32_t high_key) {
    Longs first = longs_multiply_low(x[0], PHILOX_M4x32_0);
    Longs second = longs_multiply_low(x[2], PHILOX_M4x32_1);
    x[0] = second >> 32 ^ (x[1] ^ low_key);
    x[1] = second;
    x[2] = first >> 32 ^ (x[3] ^ high_key);
    x[3] = first;
}

/* The words of philox_words, with the even and the odd lanes worked apart. A compiler's own vector
 * form of that function spends most of its time in shuffles. */
static void random_words(const Draws *draws, size_t dimension, uint32_t (*words)[MAX_LANES]) {
    RandomStream stream = draws->stream;
    Longs item = stream.item + (Longs){0};
    Longs label = philox_label(stream, (uint32_t)(dimension / WORDS_A_CALL)) + (Longs){0};
    EACH_FLOATS (l, draws->lanes) {
        Longs point = (Longs)WORDS(draws->point, l), sequence = (Longs)WORDS(draws->sequence, l);
        Longs even[] = {point, sequence, item, label};
        Longs odd[] = {point >> 32, sequence >> 32, item, label};
#pragma GCC unroll 10
        for (uint32_t round = 0; round < philox4x32_rounds; round++) {
            uint32_t low_key = (uint32_t)stream.seed + round * PHILOX_W32_0;
            uint32_t high_key = (uint32_t)(stream.seed >> 32) + round * PHILOX_W32_1;
            philox_round(even, low_key, high_key);
            philox_round(odd, low_key, high_key);
        }
        for (size_t i = 0; i < WORDS_A_CALL; i++)
            WORDS(words[i], l) = (Words)((even[i] & UINT32_MAX) | odd[i] << 32);
    }
}

void SIMD(normals_draw)(const Draws *draws, size_t dimensions, float *const *rows) {
    _Alignas(64) uint32_t words[WORDS_A_CALL][MAX_LANES];
    uint32_t varying = 0;
    for (size_t l = 0; l < draws->lanes; l++) varying |= draws->point[l] ^ draws->point[0];
    for (size_t d = 0; d < dimensions; d++) {
        uint32_t *row = words[d % WORDS_A_CALL];
        if (draws->sobol && d < SOBOL_DIMENSIONS)
            sobol_words(draws, d, varying, row);
        else if (d % WORDS_A_CALL == 0)
            random_words(draws, d, words);
        words_to_normals(row, rows[d], draws->lanes);
    }
}
