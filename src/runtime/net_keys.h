/* The keys of a trained network, for every table that has one. `at` maps a field to its offset. */
#pragma once

#include "core/net/net.h"
#include "io/job/keys.h"

/* Fills hidden_layers, and the widths in the array that follows it. */
#define HIDDEN_KEY(offset)                                                                         \
    {                                                                                              \
        "hidden", KEY_COUNTS, offset, "[64, 64]", "widths of the hidden layers",                   \
            .low = 1, .high = MAX_LAYER_WIDTH, .capacity = MAX_LAYERS - 1                          \
    }

#define NETWORK_KEYS(at)                                                                           \
    HIDDEN_KEY(at(hidden_layers)), {"activation",           KEY_CHOICE,                            \
                                    at(activation),         "silu",                                \
                                    "of the hidden layers", KEY_CHOICES(ACTIVATION_NAMES)},        \
    {                                                                                              \
        "learning_rate", KEY_NUMBER, at(learning_rate), "3e-3", "Adam's first step size", POSITIVE \
    }
