/* The stated limits. Within them no product of sizes overflows a size_t. */
#pragma once

enum {
    MAX_ASSETS = 4000,
    MAX_FACTORS = 16,
    MAX_LIMIT_ROWS = 2000,
    MAX_STEPS = 10000,
    MAX_STATES = 100000000,
    MAX_LAYERS = 32,
    MAX_LAYER_WIDTH = 4096,
    MAX_CRITIC_WIDTH = 512,
    MAX_EPOCHS = 10000000,
    MAX_CHECKPOINTS = 32,
    MAX_ROUNDS = 32,
};

#define MAX_PATHS 1e10
