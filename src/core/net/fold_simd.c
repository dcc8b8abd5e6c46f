#include "core/net/fold.h"

#include <string.h>

#include "core/simd/vector.h"

typedef enum { ALL_POSITIVE, ALL_NEGATIVE, MIXED } Signs;

INLINE Signs find_signs(const float *values, size_t lanes) {
    Words first = WORDS(values, 0), differs = first ^ first[0];
    EACH_FLOATS (l, lanes) differs |= WORDS(values, l) ^ first;
    return words_any_sign(differs) ? MIXED : (Signs)(first[0] >> 31);
}

INLINE void rectify(const float *values, float *rectified, size_t lanes) {
    EACH_FLOATS (l, lanes)
        FLOATS(rectified, l) = floats_at_least(FLOATS(values, l), LEAKY_SLOPE * FLOATS(values, l));
}

/* Folds the activation into the map: a mixed unit's row becomes zero, and it joins `mixed`. Stops,
 * and returns room + 1, at more than `room` of those. */
static size_t fold_signs(FloatField *values, size_t units, size_t lanes, FloatField *map,
                         size_t features, size_t room, size_t *mixed) {
    static const float slopes[] = {[ALL_POSITIVE] = 1, [ALL_NEGATIVE] = LEAKY_SLOPE, [MIXED] = 0};
    size_t count = 0;
    for (size_t unit = 0; unit < units && count <= room; unit++) {
        Signs signs = find_signs(values[unit], lanes);
        EACH_FLOATS (f, features) FLOATS(map[unit], f) *= slopes[signs];
        mixed[count] = unit;
        count += signs == MIXED;
    }
    return count;
}

/* next = (W map + bias on the constant, W's columns for the mixed units) */
static void advance_map(Dense weights, FloatField *map, size_t features, const size_t *mixed,
                        size_t count, FloatField *next) {
    const float *bias = weights.values + weights.rows * weights.depth;
    SIMD(dense_apply)(weights, map, next, features);
    for (size_t row = 0; row < weights.rows; row++) {
        next[row][0] += bias[row];
        for (size_t i = 0; i < count; i++)
            next[row][features + i] = weights.values[row * weights.depth + mixed[i]];
    }
}

static size_t start_fold(const Net *net, const NetPass *pass, const Fold *fold, size_t lanes) {
    size_t inputs = net->width[0], units = net->width[1];
    EACH_FLOATS (l, lanes) FLOATS(fold->features[0], l) = floats_of(1);
    memcpy(fold->features + 1, pass->value[0], inputs * sizeof(FloatField));
    for (size_t unit = 0; unit < units; unit++) {
        fold->maps[1][unit][0] = net->parameters[units * inputs + unit];
        for (size_t i = 0; i < inputs; i++)
            fold->maps[1][unit][1 + i] = net->parameters[unit * inputs + i];
    }
    return 1 + inputs;
}

/* How many more features still leave the next layer cheaper folded, at units x features for its map
 * and features x lanes for its values, than plain, at units x lanes. 0 if none do. */
static size_t find_room(size_t units, size_t features, size_t lanes) {
    size_t map_lanes = lanes_padded(features) + LANE_MULTIPLE;
    size_t most =
        map_lanes < lanes ? size_min(units * (lanes - map_lanes) / lanes, MAX_LANES - 1) : 0;
    return most > features ? most - features : 0;
}

void SIMD(net_output)(const Net *net, const NetPass *pass, const Fold *fold, size_t lanes) {
    if (net->activation != LEAKY_RELU || !find_room(net->width[1], 1 + net->width[0], lanes)) {
        SIMD(net_forward)(net, pass, lanes);
        return;
    }
    size_t features = start_fold(net, pass, fold, lanes), level = 1, mixed[MAX_LANES + 1];
    for (;; level++) {
        FloatField *map = fold->maps[level % 2], *values = pass->value[level];
        Dense folded = dense_of(map[0], net->width[level], features);
        folded.row_stride = LANE_STRIDE;
        SIMD(dense_apply)(folded, fold->features, values, lanes);
        if (level == net->layers) return;
        size_t room = find_room(net->width[level], features, lanes);
        size_t count = fold_signs(values, net->width[level], lanes, map, features, room, mixed);
        if (count > room || room == 0) break;
        advance_map(net_weights(net, level), map, features, mixed, count,
                    fold->maps[(level + 1) % 2]);
        for (size_t i = 0; i < count; i++)
            rectify(values[mixed[i]], fold->features[features++], lanes);
    }
    for (size_t unit = 0; unit < net->width[level]; unit++)
        rectify(pass->value[level][unit], pass->value[level][unit], lanes);
    SIMD(net_forward_from)(net, pass, level, lanes);
}
