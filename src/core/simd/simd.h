/* One binary for every processor. A file named *_simd.c is compiled once for each vector width,
 * and the widest that the processor has is picked at run time. COSTATE_SIMD=avx2 or portable in
 * the environment picks a narrower one.
 *
 *     header:       SIMD_DECLARE(void, scale, (float *values, size_t count));
 *     scale_simd.c: void SIMD(scale)(float *values, size_t count) { ... }
 *     callers:      SIMD(scale)(values, count);
 */
#pragma once

typedef enum { SIMD_PORTABLE, SIMD_AVX2, SIMD_AVX512 } SimdLevel;

SimdLevel simd_level(void);
const char *simd_name(void);

#define SIMD_DECLARE(type, name, parameters)                                                       \
    type name##_portable parameters;                                                               \
    type name##_avx2 parameters;                                                                   \
    type name##_avx512 parameters

#define SIMD_JOIN_(name, variant) name##_##variant
#define SIMD_JOIN(name, variant) SIMD_JOIN_(name, variant)

#if defined(SIMD_VARIANT)
#define SIMD(name) SIMD_JOIN(name, SIMD_VARIANT)
#elif defined(__x86_64__)
#define SIMD(name)                                                                                 \
    (simd_level() == SIMD_AVX512 ? name##_avx512                                                   \
     : simd_level() == SIMD_AVX2 ? name##_avx2                                                     \
                                 : name##_portable)
#else
#define SIMD(name) name##_portable
#endif
