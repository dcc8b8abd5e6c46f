/* A scheme's variables, its way back, and its programs. */
#include <string.h>

#include "portfolio/paths/scheme_draft.h"
#include "portfolio/policy/critic.h"

static Status add_variables(FormulaGraph *graph, Scheme *scheme, size_t *clock) {
    const Problem *problem = scheme->model->problem;
    size_t m = scheme->model->costates, p = scheme->basis.size, heads = critic_outputs(problem);
    size_t terms = p + scheme->stretches, tilts = scheme->twins ? m : 0;
    const size_t counts[GROUPS] = {
        [GROUP_STATE] = m + (scheme->kind == SCHEME_LEDGER ? SCHEME_TOTALS : SCHEME_DEFLATOR),
        [GROUP_HEADS] = heads,
        [GROUP_TERMS] = terms + tilts,
        [GROUP_EXPOSURES] = p + 1,
        [GROUP_TILT] = tilts,
        [GROUP_NORMALS] = m - !scheme->carries_wealth,
        [GROUP_ADJOINT] = m,
        [GROUP_PARTIAL] = m + heads,
        [GROUP_TERMS_BACK] = terms,
        [GROUP_FEATURES_BACK] = scheme->features,
        [GROUP_SAMPLE] = scheme->twins ? m + 2 : 0,
        [GROUP_TWIN] = scheme->twins ? m + 2 : 0};
    for (size_t c = 0; c < CLOCKS; c++) TRY(formula_add_variable(graph, NULL, &clock[c]));
    for (size_t g = 0; g < GROUPS; g++) {
        scheme->first[g] = formula_variable_count(graph);
        scheme->count[g] = counts[g];
        for (size_t i = 0, variable = 0; i < counts[g]; i++)
            TRY(formula_add_variable(graph, NULL, &variable));
    }
    return OK;
}

/* Formulas, and the weights of their sum. */
typedef struct {
    size_t count;
    Formula terms[SCHEME_MOST], weights[SCHEME_MOST];
} WeightedSum;

static void add_weighted(WeightedSum *sum, Formula term, Formula weight) {
    sum->terms[sum->count] = term;
    sum->weights[sum->count++] = weight;
}

/* The sum's gradient in the state and then, as far as `count` goes, the heads and the exposures. */
static Status differentiate(SchemeDraft *draft, const WeightedSum *sum, size_t count,
                            SchemeProgram program) {
    const Scheme *scheme = draft->scheme;
    size_t variables[SCHEME_MOST], m = scheme->model->costates,
                                   partial = scheme->count[GROUP_PARTIAL];
    for (size_t i = 0; i < count; i++)
        variables[i] = i < m         ? scheme->first[GROUP_STATE] + i
                       : i < partial ? scheme->first[GROUP_HEADS] + i - m
                                     : scheme->first[GROUP_EXPOSURES] + i - partial;
    draft->counts[program] = count;
    return formula_gradient(draft->graph, sum->terms, sum->weights, sum->count, variables, count,
                            draft->outputs[program]);
}

/* Back through a program whose outputs' gradient is in `group`, added to the gradient so far. */
static Status carry_back(SchemeDraft *draft, SchemeProgram forward, SchemeGroup group, size_t count,
                         SchemeProgram back) {
    WeightedSum sum = {0};
    for (size_t i = 0; i < draft->scheme->count[group]; i++)
        add_weighted(&sum, draft->outputs[forward][i], scheme_field(draft, group, i));
    TRY(differentiate(draft, &sum, count, back));
    for (size_t i = 0; i < count; i++)
        draft->outputs[back][i] = formula_binary(draft->graph, FORMULA_ADD, draft->outputs[back][i],
                                                 scheme_field(draft, GROUP_PARTIAL, i));
    return OK;
}

static Status draft_way_back(SchemeDraft *draft) {
    const Scheme *scheme = draft->scheme;
    size_t m = scheme->model->costates, partial = scheme->count[GROUP_PARTIAL];
    WeightedSum step = {0};
    add_weighted(&step, draft->reward, FORMULA_ONE);
    for (size_t i = 0; i < m; i++) {
        add_weighted(&step, draft->outputs[PROGRAM_STEP][i], scheme_field(draft, GROUP_ADJOINT, i));
        add_weighted(&step, draft->hedged[i], draft->hedge_prices[i]);
    }
    TRY(differentiate(draft, &step, partial + scheme->count[GROUP_EXPOSURES], PROGRAM_STEP_BACK));
    TRY(carry_back(draft, PROGRAM_TERMS, GROUP_TERMS_BACK, partial, PROGRAM_TERMS_BACK));
    return carry_back(draft, PROGRAM_FEATURES, GROUP_FEATURES_BACK, m, PROGRAM_FEATURES_BACK);
}

static Status draft_end(SchemeDraft *draft) {
    size_t m = draft->scheme->model->costates;
    WeightedSum end = {0};
    if (draft->scheme->kind == SCHEME_ADJOINT) add_weighted(&end, draft->last, FORMULA_ONE);
    TRY(differentiate(draft, &end, m, PROGRAM_END));
    draft->outputs[PROGRAM_END][draft->counts[PROGRAM_END]++] = formula_binary(
        draft->graph, FORMULA_ADD, draft->last, scheme_field(draft, GROUP_STATE, m + SCHEME_VALUE));
    return OK;
}

Status scheme_create(Arena *arena, const Model *model, const Critic *critic, SchemeKind kind,
                     Scheme *scheme) {
    SCRATCH(scratch);
    const Problem *problem = model->problem;
    SchemeDraft *draft = NULL;
    size_t clock[CLOCKS];
    *scheme = (Scheme){.model = model,
                       .kind = kind,
                       .twins = model_has_twins(model) && kind == SCHEME_ADJOINT,
                       .carries_wealth = model_has_twins(model) || kind != SCHEME_ADJOINT,
                       .features = critic_inputs(problem)};
    TRY(NEW(&scratch, draft, 1));
    draft->scheme = scheme;
    draft->critic = critic;
    TRY(formula_graph_new(arena, &draft->graph));
    memcpy(draft->graph, problem->formulas->graph, formula_graph_bytes());
    TRY(scheme_find_basis(arena, model, draft->graph, &scheme->basis));
    if (scheme->basis.limited && scheme->basis.scale_count > 1)
        scheme->stretches = scheme->basis.scale_count;
    TRY(add_variables(draft->graph, scheme, clock));
    TRY(formula_scope_new(&scratch, draft->graph, &draft->scope));
    TRY(NEW(arena, scheme->inputs, formula_variable_count(draft->graph)));
    for (size_t c = 0; c < CLOCKS; c++) {
        draft->clock[c] = formula_variable(draft->graph, clock[c]);
        scheme->inputs[clock[c]] = &scheme->clock[c];
    }
    scheme_draft(draft);
    TRY(draft->status);
    TRY(formula_scope_status(draft->scope));
    if (kind == SCHEME_ADJOINT) TRY(draft_way_back(draft));
    TRY(draft_end(draft));
    for (size_t i = 0; i < PROGRAMS; i++) {
        const FormulaProgram *program = NULL;
        TRY(formula_compile(arena, draft->graph, draft->outputs[i], draft->counts[i], clock, CLOCKS,
                            &program));
        TRY(formula_work_new(arena, program, &scheme->programs[i]));
    }
    return OK;
}
