/* The mathematics of a step under formulas: the factors, the portfolio, and all of a scale-free
 * step, whose error is of first order.
 *
 * The critic is read at the step's start. The coefficients are taken at its middle: in time, and
 * where the factors' drifts lead. Both kinds of problem then solve the same QP, with v = s u,
 *
 *     maximise  tolerance v.(alpha / s + C g H) - v.Sigma v / 2,
 *
 * for the risk tolerance -V_X / (X V_XX) and H = V_XY / V_X. Below, e is log wealth's loading on
 * the factors' normals, and G = g R the factors' own. */
#include "portfolio/paths/scheme_draft.h"

void draft_emit(SchemeDraft *draft, SchemeProgram program, Formula formula) {
    draft->outputs[program][draft->counts[program]++] = formula;
}

/* A user's formula, at a time and an amount that are given as text. */
Formula draft_at(SchemeDraft *draft, Formula formula, const char *time, const char *amount,
                 const Formula *factors) {
    size_t variables[MAX_VARIABLES], count = VARIABLE_FACTORS + draft->scheme->model->factors;
    Formula values[MAX_VARIABLES] = {OF(time), OF(amount), OF(amount)};
    for (size_t v = 0; v < count; v++) {
        variables[v] = v;
        if (v >= VARIABLE_FACTORS) values[v] = factors[v - VARIABLE_FACTORS];
    }
    if (draft->status == OK)
        draft->status =
            formula_substitute(draft->graph, formula, variables, values, count, &formula);
    return formula;
}

static Formula add_product(const SchemeDraft *draft, Formula sum, Formula a, Formula b) {
    return formula_binary(draft->graph, FORMULA_ADD, sum,
                          formula_binary(draft->graph, FORMULA_MULTIPLY, a, b));
}

Formula draft_dot(const SchemeDraft *draft, const Formula *a, const Formula *b, size_t count) {
    Formula sum = FORMULA_ZERO;
    for (size_t i = 0; i < count; i++) sum = add_product(draft, sum, a[i], b[i]);
    return sum;
}

/* out = R^T (a b), where a b is taken entry by entry. */
static void by_transposed_root(const SchemeDraft *draft, const Formula *a, const Formula *b,
                               Formula *out) {
    const Model *model = draft->scheme->model;
    for (size_t i = 0; i < model->factors; i++) {
        out[i] = FORMULA_ZERO;
        for (size_t j = i; j < model->factors; j++)
            out[i] =
                add_product(draft, out[i], formula_constant(draft->graph, model->factor_root[j][i]),
                            formula_binary(draft->graph, FORMULA_MULTIPLY, a[j], b[j]));
    }
}

static void bind_constants(SchemeDraft *draft) {
    const Model *model = draft->scheme->model;
    const Investor *investor = &model->problem->investor;
    NUMBER("horizon", investor->horizon);
    NUMBER("consumes", investor->consumes);
    NUMBER("min_rate", investor->min_rate);
    NUMBER("max_rate", investor->max_rate);
    NUMBER("bequest", investor->bequest);
    NUMBER("bequest_at_death", investor->bequest_at_death);
    BIND("dt", draft->clock[CLOCK_STEP]);
    BIND("discount", draft->clock[CLOCK_DISCOUNT]);
    BIND("flow", draft->clock[CLOCK_FLOW]);
    BIND("deaths", draft->clock[CLOCK_DEATHS]);
    BIND("now", draft->clock[CLOCK_NOW]);
    LET("mid", "now + dt / 2");
    LET("left", "max(horizon - now, 0)");
    LET("now", "now + min(1e-6 * dt, 1e-9 * horizon)"); /* past a jump */
    BIND("weight", FIELD(STATE, model->costates + SCHEME_WEIGHT));
    BIND("value", FIELD(STATE, model->costates + SCHEME_VALUE));
}

/* Each factor's drift is taken as linear in that factor over the step, and integrated exactly. */
static void draft_factors(SchemeDraft *draft, FactorFormulas *factors) {
    const Model *model = draft->scheme->model;
    const Formulas *formulas = model->problem->formulas;
    Formula years[MAX_FACTORS] = {0};
    for (size_t j = 0; j < model->factors; j++) factors->now[j] = FIELD(STATE, 1 + j);
    for (size_t j = 0; j < model->factors; j++) {
        Formula slope = FORMULA_ZERO;
        if (draft->status == OK)
            draft->status =
                formula_derivative(draft->graph, formulas->drift[j], VARIABLE_FACTORS + j, &slope);
        BIND("y", factors->now[j]);
        BIND("drift", draft_at(draft, formulas->drift[j], "mid", "0", factors->now));
        BIND("slope", draft_at(draft, slope, "mid", "0", factors->now));
        LET("decay", "max(-slope * dt, 1e-6)");
        LET("lost", "1 - exp(-decay)");
        LET("mean", "y + drift * (dt * lost / decay)");
        factors->mean[j] = formulas->positive[j] ? LET("mean", "max(mean, y / 64)") : OF("mean");
        factors->middle[j] =
            OF("y + (mean - y) * if(decay < 1e-2, 0.5 + decay / 12, 1 / lost - 1 / decay)");
        years[j] = OF("dt * lost * (1 - lost / 2) / decay");
    }
    for (size_t j = 0; j < model->factors; j++) {
        factors->scale[j] =
            BIND("g", draft_at(draft, formulas->factor_scale[j], "mid", "0", factors->middle));
        BIND("years", years[j]);
        factors->spread[j] = OF("g * sqrt(years)");
    }
}

/* A positive factor is lognormal, with the same mean and nearly the same variance. */
void draft_next_factors(SchemeDraft *draft, FactorFormulas *factors, const Formula *normals) {
    const Model *model = draft->scheme->model;
    for (size_t j = 0; j < model->factors; j++) {
        Formula shock = FORMULA_ZERO;
        for (size_t i = 0; i <= j; i++)
            shock = add_product(
                draft, shock, formula_constant(draft->graph, model->factor_root[j][i]), normals[i]);
        BIND("shock", shock);
        BIND("mean", factors->mean[j]);
        BIND("spread", factors->spread[j]);
        NUMBER("half", model->problem->market.factor_covariance[j * (model->factors + 1)] / 2);
        LET("share", "spread / sqrt(mean^2 + half * spread^2)");
        factors->next[j] = OF(model->problem->formulas->positive[j]
                                  ? "mean * exp(share * (shock - half * share)) + 1e-100"
                                  : "mean + spread * shock");
    }
}

void draft_next_state(SchemeDraft *draft, Formula first, const FactorFormulas *factors,
                      const char *weight, const char *spent) {
    draft_emit(draft, PROGRAM_STEP, first);
    for (size_t j = 0; j < draft->scheme->model->factors; j++)
        draft_emit(draft, PROGRAM_STEP, factors->next[j]);
    draft_emit(draft, PROGRAM_STEP, OF(weight));
    draft_emit(draft, PROGRAM_STEP, OF("value + reward"));
    draft_emit(draft, PROGRAM_STEP, OF(spent));
}

/* The expected return, at the middle of the step in time and at these factors. */
Formula draft_growth(SchemeDraft *draft, const Formula *factors) {
    const SchemeBasis *basis = &draft->scheme->basis;
    Formula growth =
        draft_at(draft, draft->scheme->model->problem->formulas->rate, "mid", "0", factors);
    for (size_t r = 0; r < basis->size; r++) {
        BIND("held", FIELD(EXPOSURES, r));
        growth = add_product(draft, growth, draft_at(draft, basis->premium[r], "mid", "0", factors),
                             OF("stretch * held"));
    }
    return growth;
}

/* Needs `tolerance`, and `leverage`, which is wealth over the surplus. Limits are on shares of
 * wealth, so under them the QP is solved for v / stretch. Leaves R^T g H in `hedges`, and binds
 * `growth`, the expected return, and `variance`. */
void draft_portfolio(SchemeDraft *draft, FactorFormulas *factors, Formula *hedges) {
    const Scheme *scheme = draft->scheme;
    const SchemeBasis *basis = &scheme->basis;
    size_t k = scheme->model->factors;
    by_transposed_root(draft, factors->scale, factors->hedge, hedges);
    BIND("scale", draft_at(draft, basis->scales[0], "mid", "0", factors->middle));
    LET("stretch", basis->limited && !scheme->stretches ? "leverage * scale" : "1");
    for (size_t j = 0; j < k; j++) factors->loading[j] = FORMULA_ZERO;
    for (size_t r = 0; r < basis->size; r++) {
        Formula pull = draft_at(draft, basis->premium[r], "mid", "0", factors->middle);
        BIND("held", FIELD(EXPOSURES, r));
        LET("held", "stretch * held");
        for (size_t j = 0; j < k; j++) {
            Formula shared = formula_constant(draft->graph, basis->shared[r][j]);
            pull = add_product(draft, pull, shared, hedges[j]);
            factors->loading[j] = add_product(draft, factors->loading[j], shared, OF("held"));
        }
        BIND("pull", pull);
        draft_emit(draft, PROGRAM_TERMS, OF("tolerance / stretch * pull"));
    }
    for (size_t s = 0; s < scheme->stretches; s++) {
        BIND("scale", draft_at(draft, basis->scales[s], "mid", "0", factors->middle));
        draft_emit(draft, PROGRAM_TERMS, OF("leverage * scale"));
    }
    BIND("growth", draft_growth(draft, factors->middle));
    BIND("variance", FIELD(EXPOSURES, basis->size));
    LET("variance", "stretch^2 * variance");
    BIND("spanned", draft_dot(draft, factors->loading, factors->loading, k));
    factors->loading[k] = OF("sqrt(max(variance * (1 - 1e-8) - spanned, 1e-30))");
}

/* As in tilted.h: under the utility's own measure wealth's shock drops out, the normals n are
 * shifted by p s with s = G^T slope, and the pass back goes through that shift. */
static void draft_scale_free(SchemeDraft *draft, FactorFormulas *factors) {
    size_t k = draft->scheme->model->factors;
    Formula slopes[MAX_FACTORS] = {0}, hedges[MAX_FACTORS] = {0}, shifts[MAX_FACTORS] = {0};
    Formula normals[MAX_FACTORS] = {0};
    BIND("x", FIELD(STATE, 0));
    draft_free_critic(draft, factors, slopes);
    draft_portfolio(draft, factors, hedges);
    by_transposed_root(draft, factors->spread, slopes, shifts);
    LET("gained", "(growth - c - gamma / 2 * variance) * dt");
    LET("next", "x + gained");
    for (size_t j = 0; j < k; j++) {
        BIND("n", FIELD(NORMALS, j));
        BIND("s", shifts[j]);
        BIND("e", factors->loading[j]);
        LET("next", "next - s * (n + power / 2 * s)");
        normals[j] = OF("n + power * (s + e * sqrt(dt))");
    }
    draft_next_factors(draft, factors, normals);
    bool logarithmic = OF("power") == FORMULA_ZERO;
    LET("grown", "x + gained / 2");
    draft->reward =
        LET("reward", logarithmic
                          ? "consumes * flow * (grown + log(c)) + bequest_at_death * deaths * grown"
                          : "consumes * (flow / power) * exp(power * (grown + log(c))) + "
                            "bequest_at_death * (deaths / power) * exp(power * grown)");
    draft->last =
        OF(logarithmic ? "bequest * discount * x" : "bequest * discount / power * exp(power * x)");
    draft_next_state(draft, OF("next"), factors, "weight", "0");
}

void scheme_draft(SchemeDraft *draft) {
    FactorFormulas factors = {0};
    bind_constants(draft);
    draft_factors(draft, &factors);
    draft_features(draft, &factors);
    (draft->scheme->carries_wealth ? draft_wealth : draft_scale_free)(draft, &factors);
}
