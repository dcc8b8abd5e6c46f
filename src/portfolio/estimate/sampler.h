/* Simulates the pieces of a state's banks. Everything is in units of X_0 = 1. */
#pragma once

#include "core/stats/regression.h"
#include "portfolio/estimate/plan.h"
#include "portfolio/paths/pathwise.h"
#include "portfolio/paths/tilted.h"

typedef struct {
    const Plan *plan;
    const Policy *policy;
    bool tilted;
    Walk walk;
    Pathwise pathwise;
    TiltedWalk *tilted_walk; /* the tilted estimator's, in place of the two above */
    const Critic *earlier;   /* its second policy, or null */
    bool wealth_row_only;    /* it leaves out the twins that give P's other rows */
    size_t steps;            /* of the coarsest grid of the piece in hand */
    Arena grid;              /* holds the shocks */
    Shocks shocks;
    Draws *draws;
    RandomStream stream;    /* of the present state and bank */
    uint8_t first_variant;  /* of the streams; the holdout takes the next */
    DoubleField *observed;  /* a block's observations, for each level */
    FloatField *first_step; /* the nested bank's first normals, for each lane */
    /* The state's own action and what follows from it: */
    double *weights, rate;
    double *basis; /* B, m x q, with orthonormal rows: the factors' normals, then wealth's own */
    double loading[MAX_COSTATES][MAX_COSTATES]; /* sigma = loading B */
    /* For the published estimators: */
    FloatField *increments; /* q normals for each unit */
    float **increment_rows;
    Regression regression;
} Sampler;

Status sampler_create(Arena *arena, const Plan *plan, const Policy *policy, uint8_t first_variant,
                      Sampler *sampler);

/* The steps of the coarsest grid at an attempt, and how many times finer the finest is. */
size_t sampler_steps(const Sampler *sampler, const double *state, size_t attempt);
size_t sampler_refinement(const Sampler *sampler);

/* Makes room for the shocks of a piece. */
Status sampler_prepare(Sampler *sampler, const double *state, Piece piece);

/* Chooses the random numbers of a state's bank. */
void sampler_select(Sampler *sampler, size_t state_index, size_t bank);

/* Finds the state's action, basis and loading. */
void sampler_locate(Sampler *sampler, const double *state);

/* Each adds to a zeroed piece: its tally, and then its cells or its units' responses. */
void sampler_main_piece(Sampler *sampler, const double *state, Piece piece, double *out);
void sampler_nested_piece(Sampler *sampler, const double *state, Piece piece, double *out);
Status sampler_tilted_piece(Sampler *sampler, const double *state, Piece piece, double *out);

/* A block of draws whose `copies` fill the lanes. */
typedef struct {
    const double *state;
    size_t first, count, width, copies;
    PathTally *tally;
} Block;

/* Walks the block with this many steps, and leaves each draw's `size` observations in `out`. */
typedef void BlockWalk(Sampler *sampler, const Block *block, size_t steps, DoubleField *out);

/* Draws the shocks of sampler->draws, and fills sampler->observed for every level. */
void sampler_observe(Sampler *sampler, const Block *block, Purpose purpose, BlockWalk *walk,
                     size_t size);

/* Draws the first-step normals of up to MAX_LANES units into sampler->increments. */
void sampler_draw_increments(Sampler *sampler, size_t first_unit, size_t count);
