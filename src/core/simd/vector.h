/* Vectors of the width that a *_simd.c file is being compiled for. */
#pragma once

#include <math.h>
#include <sleef.h>
#ifdef __x86_64__
#include <immintrin.h>
#endif

#include "core/simd/lanes.h"

enum { FLOAT_LANES = SIMD_BYTES / 4, DOUBLE_LANES = SIMD_BYTES / 8 };

typedef float Floats __attribute__((vector_size(SIMD_BYTES)));
typedef double Doubles __attribute__((vector_size(SIMD_BYTES)));
typedef float HalfFloats __attribute__((vector_size(SIMD_BYTES / 2)));
typedef int32_t Integers __attribute__((vector_size(SIMD_BYTES)));
typedef uint32_t Words __attribute__((vector_size(SIMD_BYTES)));
typedef uint64_t Longs __attribute__((vector_size(SIMD_BYTES)));

#define INLINE static inline __attribute__((always_inline))

/* The vector at a lane of a field, as an lvalue. */
#define FLOATS(field, lane) (*(Floats *)&(field)[lane])
#define DOUBLES(field, lane) (*(Doubles *)&(field)[lane])
#define WORDS(field, lane) (*(Words *)&(field)[lane])

#define EACH_FLOATS(lane, lanes) for (size_t lane = 0; (lane) < (lanes); (lane) += FLOAT_LANES)
#define EACH_DOUBLES(lane, lanes) for (size_t lane = 0; (lane) < (lanes); (lane) += DOUBLE_LANES)

/* Compilers split some loops over a vector into scalars, so x86's instructions are named. */
#if SIMD_BYTES == 64
#define SLEEF_DOUBLES(name, accuracy) Sleef_##name##d8_##accuracy##avx512f
#define X86(name) _mm512_##name
#elif SIMD_BYTES == 32
#define SLEEF_DOUBLES(name, accuracy) Sleef_##name##d4_##accuracy##avx2
#define X86(name) _mm256_##name
#else
#define SLEEF_DOUBLES(name, accuracy) Sleef_##name##d2_##accuracy
#define X86(name) _mm_##name
#endif

#define doubles_exp SLEEF_DOUBLES(exp, u10)
#define doubles_log SLEEF_DOUBLES(log, u35)

INLINE Floats floats_of(float value) {
    return value - (Floats){0};
}

INLINE Doubles doubles_of(double value) {
    return value - (Doubles){0};
}

/* The first DOUBLE_LANES floats at `values`. */
INLINE Doubles doubles_load(const float *values) {
#if SIMD_BYTES > 16
    return X86(cvtps_pd)(*(const HalfFloats *)values);
#else
    return __builtin_convertvector(*(const HalfFloats *)values, Doubles);
#endif
}

INLINE void doubles_store(float *values, Doubles wide) {
    *(HalfFloats *)values = __builtin_convertvector(wide, HalfFloats);
}

INLINE Floats floats_select(Integers mask, Floats yes, Floats no) {
    return (Floats)((mask & (Integers)yes) | (~mask & (Integers)no));
}

/* Whether any lane has its top bit set. */
INLINE bool words_any_sign(Words words) {
    uint64_t any = 0;
    for (int i = 0; i < DOUBLE_LANES; i++) any |= ((Longs)words)[i];
    return any & 0x8000000080000000U;
}

/* Bit i is lane i's top bit. */
INLINE unsigned longs_signs(Longs value) {
#if SIMD_BYTES == 64
    return _mm512_movepi64_mask((__m512i)value);
#elif defined(X86)
    return (unsigned)X86(movemask_pd)((Doubles)value);
#else
    return (unsigned)(value[0] >> 63 | value[1] >> 63 << 1);
#endif
}

/* A NaN in `value` comes through each of these four. */
INLINE Floats floats_at_least(Floats value, Floats low) {
#ifdef __x86_64__
    return X86(max_ps)(low, value);
#else
    return floats_select(low > value, low, value);
#endif
}

INLINE Floats floats_at_most(Floats value, Floats high) {
#ifdef __x86_64__
    return X86(min_ps)(high, value);
#else
    return floats_select(high < value, high, value);
#endif
}

INLINE Doubles doubles_select(Longs mask, Doubles yes, Doubles no) {
    return (Doubles)((mask & (Longs)yes) | (~mask & (Longs)no));
}

INLINE Doubles doubles_clamp(Doubles value, double low, double high) {
    value = doubles_select((Longs)(value < low), doubles_of(low), value);
    return doubles_select((Longs)(value > high), doubles_of(high), value);
}

INLINE Floats floats_sqrt(Floats value) {
    for (int i = 0; i < FLOAT_LANES; i++) value[i] = sqrtf(value[i]);
    return value;
}

INLINE Doubles doubles_sqrt(Doubles value) {
#ifdef __x86_64__
    return X86(sqrt_pd)(value);
#else
    return (Doubles){sqrt(value[0]), sqrt(value[1])};
#endif
}

/* The whole product of each lane's low word and `factor`. */
INLINE Longs longs_multiply_low(Longs value, uint32_t factor) {
#ifdef __x86_64__
    typedef long long Operand __attribute__((vector_size(SIMD_BYTES)));
    return (Longs)X86(mul_epu32)((Operand)value, factor + (Operand){0});
#else
    return (value & UINT32_MAX) * factor;
#endif
}

/* above / below where below > 0, else 0. */
INLINE Doubles doubles_ratio(Doubles above, Doubles below) {
    __typeof__(below > 0) positive = below > 0;
    return (Doubles)(positive & (__typeof__(positive))(above / below));
}

/* exp(x), right to 2e-7, for x up to 50. It stays above 2e-22, so that no later product is
 * subnormal, which is slow. It is inline because a call to SLEEF for each activation took a third
 * of a small network's time. With x = n log 2 + r, a minimax polynomial gives exp(r). */
INLINE Floats floats_exp(Floats x) {
    const float shift = 0x1.8p23F + 127; /* rounds to a whole number, plus the exponent's bias */
    x = floats_at_least(x, floats_of(-50));
    Floats shifted = shift + x * (float)M_LOG2E;
    Floats r = (shift - shifted) * (float)M_LN2 + x;
    Floats series = ((0.00829031483F * r + 0.0418979307F) * r + 0.166676362F) * r + 0.499991495F;
    series = (series * r + 0.999999707F) * r + 1;
    return series * (Floats)((Words)shifted << 23);
}

/* log(2^n m) = n log 2 + log m, by a minimax polynomial in m - 1.5 that is right to 2e-7. */
INLINE Floats floats_log(Floats x) {
    Floats n = __builtin_convertvector(((Integers)x >> 23) - 127, Floats);
    Floats f = (Floats)(((Words)x & 0x007FFFFFU) | 0x3F800000U) - 1.5F, square = f * f;
    Floats high =
        (0.0104840981F * f - 0.0174142106F) * square + (0.0258622154F * f - 0.0489289859F);
    Floats low = (0.0988048902F * f - 0.222245402F) * square + (0.666665756F * f + 0.405465292F);
    return n * (float)M_LN2 + (high * (square * square) + low);
}

/* exp(-|x|) */
INLINE Floats floats_decay(Floats x) {
    return floats_exp((Floats)((Words)x | 0x80000000U));
}
