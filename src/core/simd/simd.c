#include "core/simd/simd.h"

#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

static const char *const NAMES[] = {"portable", "avx2", "avx512"};

static SimdLevel widest_supported(void) {
#ifdef __x86_64__
    if (__builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512dq") &&
        __builtin_cpu_supports("avx512vl") && __builtin_cpu_supports("avx512bw"))
        return SIMD_AVX512;
    if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma")) return SIMD_AVX2;
#endif
    return SIMD_PORTABLE;
}

SimdLevel simd_level(void) {
    static atomic_int chosen = -1;
    if (chosen >= 0) return (SimdLevel)chosen;
    const char *asked = getenv("COSTATE_SIMD");
    SimdLevel level = SIMD_PORTABLE, widest = widest_supported();
    while (level < widest && !(asked && strcmp(asked, NAMES[level]) == 0)) level++;
    chosen = (int)level;
    return level;
}

const char *simd_name(void) {
    return NAMES[simd_level()];
}
