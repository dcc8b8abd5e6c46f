/* A scheme while its formulas are being written. Private to this folder. */
#pragma once

#include "portfolio/paths/scheme.h"

/* scheme_steps.c fills in the formulas of the way forward, and scheme.c those of the way back. */
enum { SCHEME_MOST = 512 };

typedef struct {
    const Scheme *scheme;
    const Critic *critic;
    FormulaGraph *graph;
    FormulaScope *scope;
    Formula clock[CLOCKS];
    Formula outputs[PROGRAMS][SCHEME_MOST];
    size_t counts[PROGRAMS];
    /* J gains a term of mean zero, of which only the gradient counts: these times fixed prices. */
    Formula hedged[MAX_COSTATES], hedge_prices[MAX_COSTATES];
    Formula reward, last; /* what a step adds to J, and the horizon */
    Status status;
} SchemeDraft;

void scheme_draft(SchemeDraft *draft);

static inline Formula scheme_field(const SchemeDraft *draft, SchemeGroup group, size_t index) {
    return formula_variable(draft->graph, draft->scheme->first[group] + index);
}

#define BIND(name, formula) formula_bind(draft->scope, name, formula)
#define NUMBER(name, value) formula_bind_number(draft->scope, name, value)
#define LET(name, text) formula_let(draft->scope, name, text)
#define OF(text) formula_of(draft->scope, text)
#define FIELD(group, index) scheme_field(draft, GROUP_##group, index)

/* What is known of each factor. */
typedef struct {
    Formula now[MAX_FACTORS], middle[MAX_FACTORS];
    Formula mean[MAX_FACTORS];   /* at the step's end */
    Formula next[MAX_FACTORS];   /* and there with its shock */
    Formula scale[MAX_FACTORS];  /* g */
    Formula spread[MAX_FACTORS]; /* g times the root of the years that the step's shock is worth */
    Formula unit[MAX_FACTORS];   /* of the critic's slope in it */
    Formula hedge[MAX_FACTORS];  /* H */
    Formula loading[MAX_COSTATES]; /* e, and last that on wealth's own normal */
} FactorFormulas;

/* scheme_steps.c */
void draft_emit(SchemeDraft *draft, SchemeProgram program, Formula formula);
Formula draft_at(SchemeDraft *draft, Formula formula, const char *time, const char *amount,
                 const Formula *factors);
Formula draft_dot(const SchemeDraft *draft, const Formula *a, const Formula *b, size_t count);
void draft_portfolio(SchemeDraft *draft, FactorFormulas *factors, Formula *hedges);
Formula draft_growth(SchemeDraft *draft, const Formula *factors);
void draft_next_factors(SchemeDraft *draft, FactorFormulas *factors, const Formula *normals);

/* Needs `reward`. The last two are texts. */
void draft_next_state(SchemeDraft *draft, Formula first, const FactorFormulas *factors,
                      const char *weight, const char *spent);

/* scheme_wealth.c */
void draft_wealth(SchemeDraft *draft, FactorFormulas *factors);

/* scheme_critic.c */
void draft_features(SchemeDraft *draft, FactorFormulas *factors);
void draft_free_critic(SchemeDraft *draft, FactorFormulas *factors, Formula *slopes);
void draft_wealth_critic(SchemeDraft *draft, FactorFormulas *factors);
void draft_twin_misses(SchemeDraft *draft, const FactorFormulas *factors);

/* scheme_ledger.c */
void draft_ledger_gap(SchemeDraft *draft, const FactorFormulas *factors);
void draft_ledger(SchemeDraft *draft, const FactorFormulas *factors, const Formula *hedges,
                  const Formula *normals);
