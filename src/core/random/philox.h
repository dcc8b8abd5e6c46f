/* How a stream and a position fill Philox's counter. */
#pragma once

#define R123_USE_SSE 0
#define R123_USE_AES_NI 0
#include <Random123/philox.h>

#include "core/random/random.h"

static inline uint32_t philox_label(RandomStream stream, uint32_t tag) {
    return (uint32_t)stream.purpose << 26 | (uint32_t)stream.variant << 18 | tag;
}

/* Four words for each (`low`, `high`, `tag`); the tag is below 2^18. */
static inline philox4x32_ctr_t philox_words(RandomStream stream, uint32_t low, uint32_t high,
                                            uint32_t tag) {
    philox4x32_ctr_t counter = {{low, high, stream.item, philox_label(stream, tag)}};
    philox4x32_key_t key = {{(uint32_t)stream.seed, (uint32_t)(stream.seed >> 32)}};
    return philox4x32(counter, key);
}
