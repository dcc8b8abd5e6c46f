/* Adjoint Matching (Domingo-Enrich, Drozdzal, Karrer and Chen): simulate under the network, hold
 * the states and their adjoints constant, and regress the network on sigma_k lambda_{k+1}. */
#pragma once

#include "diffusion/paths/steering.h"
#include "runtime/learn.h"

/* Between separated modes few paths pass, and the adjoint is too heavy-tailed to weigh them. The
 * log-variance loss (Nusken and Richter) reads their weights off every path's log-weight. */
typedef enum { MATCH_LEAN, MATCH_BASIC, MATCH_LOG_VARIANCE } MatchingMethod;

typedef struct {
    uint64_t seed;
    MatchingMethod method;
    size_t epochs, batch, minibatches;
    size_t regressed_steps; /* of each path, shuffled among the minibatches */
    size_t hidden_layers, hidden[MAX_LAYERS - 1];
    Activation activation;
    double learning_rate;
    bool skip;     /* see Steerer */
    double temper; /* the share of the epochs over which the reward grows to its full size */
} MatchingSettings;

/* Collective. `steerer` holds the network's shape, and gets the parameters. */
Status matching_train(Arena *arena, Run *run, const Diffusion *model,
                      const MatchingSettings *settings, Steerer *steerer, FitResult *fit);
