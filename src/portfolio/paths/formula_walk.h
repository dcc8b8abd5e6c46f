/* Tilted paths under formulas: a scheme's programs, run around the critic's network and its QP.
 *
 * Where wealth matters every lane of the TiltedWalk is two twins here, which start at the surplus
 * times exp(+-gap) and share their shocks. The gap falls with the step, so its error is
 * extrapolated away and measured together with the step's. */
#pragma once

#include "portfolio/paths/scheme.h"
#include "portfolio/paths/tilted.h"
#include "qp/stretched.h"

struct FormulaWalk {
    Scheme scheme;
    Stretched *stretched; /* solves the QP in place of the faces, if the scheme has stretches */
    size_t lanes;
    size_t stride, phase; /* the observer sees node j if j % stride == phase */
    bool valuing;         /* see CLOCK_VALUING */
    double deflator;      /* a ledger's at the start, which the caller sets */
    /* A node's fields on the tape: the state, and from these offsets the rest. */
    size_t terms, exposures, tilt, node_size;
    DoubleField *tape;
    double (*clocks)[CLOCKS];
    DoubleField *features, *heads, *normals, *adjoint, *partial[2], *terms_back, *sample, *twin;
};

/* Makes walk->formulas, and the network's passes and the faces in walk->critic. */
Status formula_walk_create(Arena *arena, const Model *model, const Critic *critic, SchemeKind kind,
                           TiltedWalk *walk);

/* tilted.c: as tilted_create, for any kind of scheme. */
Status tilted_create_of_kind(Arena *arena, const Model *model, const Critic *critic,
                             SchemeKind kind, TiltedWalk **walk);

/* After walk->steps is set: makes room on the tape, and lays out the grid. */
Status formula_walk_start(TiltedWalk *walk, const double *state);

/* Runs a node's network and QP, on the bound state. `slopes` and `weights` are as in faces_solve.
 */
SIMD_DECLARE(void, formula_walk_decide,
             (TiltedWalk * walk, DoubleField *node, Slope *slopes, double *weights));
SIMD_DECLARE(void, formula_walk_forward, (TiltedWalk * walk));

/* The observer's sample is each head's miss, in every twin's lane. */
SIMD_DECLARE(void, formula_walk_backward,
             (TiltedWalk * walk, RowObserver *observer, void *context));

/* Node j's fields. Without a way back, only the last two nodes are kept. */
static inline DoubleField *formula_walk_node(const FormulaWalk *walk, size_t j) {
    return walk->tape + (walk->scheme.kind == SCHEME_ADJOINT ? j : j % 2) * walk->node_size;
}

/* For a walk under the real measure. The first puts every lane at the state. The second takes step
 * j of `dt` years, with `horizon` left before it. */
void formula_walk_place(TiltedWalk *walk, const double *state, size_t lanes);
SIMD_DECLARE(void, formula_walk_step,
             (TiltedWalk * walk, const Shocks *shocks, size_t j, double horizon, double dt));

/* The wealth, consumption rate and n weights of each lane of node j, with `horizon` left. */
void formula_walk_act(TiltedWalk *walk, size_t j, double horizon, double *wealth, double *rates,
                      double *weights);

/* The QP on the critic's row, as a policy that can only act. */
Status policy_from_formula_critic(const Model *model, const Critic *critic, Policy *policy);

/* formula_scale.c. Sets all of the critic but its network. `queries` holds the states' surplus. */
Status formula_critic_scale(const Model *model, const StateRanges *queries, Critic *critic);
