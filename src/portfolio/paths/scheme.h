/* A time step of a problem with formulas, itself built as formulas, and differentiated as such.
 *
 * Two parts of a step are not formulas: the critic's network and the QP. The rest is cut around
 * them into programs, each of which reads some groups of fields:
 *
 *     state -FEATURES-> network -> heads -TERMS-> QP -> exposures -TILT, STEP-> the next state
 *
 * scheme_steps.c, scheme_wealth.c, scheme_critic.c and scheme_ledger.c have the mathematics. */
#pragma once

#include "portfolio/model/formulas.h"
#include "portfolio/model/model.h"

/* One value for a whole block. */
enum {
    CLOCK_VALUING, /* 1 where the tilt should serve J, and not V_X */
    CLOCK_NOW,
    CLOCK_STEP,
    CLOCK_BEFORE, /* the years before the node whose income and consumption come at it */
    CLOCK_AFTER,  /* and those after it */
    CLOCK_DISCOUNT,
    CLOCK_FLOW,   /* the integral of D over the step */
    CLOCK_DEATHS, /* and that of D times the mortality */
    CLOCKS,
};

/* Only the first kind has a way back, and twins where wealth matters. A ledger also carries the
 * dual bound. The last kind has no tilt. */
typedef enum { SCHEME_ADJOINT, SCHEME_LEDGER, SCHEME_REAL } SchemeKind;

/* A state is the surplus, or for a scale-free adjoint the log growth; the factors; and then these.
 * The third is the last node's consumption. A ledger's value is the gap, and it alone has the last
 * two. */
enum { SCHEME_WEIGHT, SCHEME_VALUE, SCHEME_SPENT, SCHEME_DEFLATOR, SCHEME_WORTH, SCHEME_TOTALS };

typedef enum {
    GROUP_STATE,
    GROUP_HEADS,
    GROUP_TERMS,     /* the QP's terms and stretches, and then what the tilt needs of the critic */
    GROUP_EXPOSURES, /* what the QP gives */
    GROUP_TILT,
    GROUP_NORMALS,
    GROUP_ADJOINT, /* J's gradient in the state, but for its totals */
    GROUP_PARTIAL, /* that gradient so far, and then the heads' */
    GROUP_TERMS_BACK,
    GROUP_FEATURES_BACK,
    GROUP_SAMPLE, /* the adjoint over the critic's V_X; the log of that; the surplus */
    GROUP_TWIN,   /* the twin's sample */
    GROUPS,
} SchemeGroup;

typedef enum {
    PROGRAM_FEATURES,
    PROGRAM_TERMS,
    PROGRAM_TILT,
    PROGRAM_STEP,
    PROGRAM_END,           /* the adjoint at the horizon, and then J */
    PROGRAM_STEP_BACK,     /* GROUP_PARTIAL, and then the gradient in the exposures */
    PROGRAM_TERMS_BACK,    /* GROUP_PARTIAL */
    PROGRAM_FEATURES_BACK, /* GROUP_ADJOINT */
    PROGRAM_SAMPLE,
    PROGRAM_MISS,        /* how far each head is from what this path says it should be */
    PROGRAM_CONSUMPTION, /* in money, and the surplus that it leaves */
    PROGRAMS,
} SchemeProgram;

/* The QP's basis. With v = s u, row r adds premium[r] V_r.v to the expected return, and
 * shared[r][j] V_r.v to wealth's loading on the j-th factor's normal. */
typedef struct {
    size_t size;
    double *rows; /* V: size x n */
    Formula *premium;
    double (*shared)[MAX_FACTORS];
    bool limited; /* by limits that change when weights are rescaled */
    /* The assets' distinct scales, and each asset's. If there are several and `limited`, the QP
     * needs each as a stretch. */
    size_t scale_count, *scale_of;
    Formula *scales;
} SchemeBasis;

typedef struct {
    const Model *model;
    SchemeKind kind;
    bool twins, carries_wealth;
    SchemeBasis basis;
    size_t stretches, features;
    size_t first[GROUPS], count[GROUPS]; /* of each group's variables */
    double clock[CLOCKS];
    const double **inputs;
    FormulaWork *programs[PROGRAMS];
} Scheme;

/* The critic's scales are built in. */
Status scheme_create(Arena *arena, const Model *model, const Critic *critic, SchemeKind kind,
                     Scheme *scheme);

static inline void scheme_bind(const Scheme *scheme, SchemeGroup group, DoubleField *fields) {
    for (size_t i = 0; i < scheme->count[group]; i++)
        scheme->inputs[scheme->first[group] + i] = fields[i];
}

static inline void scheme_run(const Scheme *scheme, SchemeProgram program, DoubleField *outputs,
                              size_t lanes) {
    formula_evaluate(scheme->programs[program], scheme->inputs, outputs, lanes);
}

/* scheme_basis.c */
Status scheme_find_basis(Arena *arena, const Model *model, FormulaGraph *graph, SchemeBasis *basis);
