/* The mathematics of a step under formulas. Its error is of first order in the step.
 *
 * The critic is read at the step's start. The coefficients are taken at its middle: in time, and
 * where the factors' drifts lead. Both kinds of problem then solve the same QP, with v = s u,
 *
 *     maximise  tolerance v.(alpha / s + C g H) - v.Sigma v / 2,
 *
 * for the risk tolerance -V_X / (X V_XX) and H = V_XY / V_X. Below, e is log wealth's loading on
 * the factors' normals, and G = g R the factors' own. */
#include <math.h>

#include "portfolio/model/states.h"
#include "portfolio/paths/scheme.h"

#define BIND(name, formula) formula_bind(draft->scope, name, formula)
#define NUMBER(name, value) formula_bind_number(draft->scope, name, value)
#define LET(name, text) formula_let(draft->scope, name, text)
#define OF(text) formula_of(draft->scope, text)
#define FIELD(group, index) scheme_field(draft, GROUP_##group, index)

enum { INCOME_POINTS = 512 };

/* A consumer's income is first valued at this much over today's rate. */
static const double INCOME_PREMIUM = 0.02;

/* What is known of each factor. */
typedef struct {
    Formula now[MAX_FACTORS], middle[MAX_FACTORS];
    Formula mean[MAX_FACTORS];   /* at the step's end */
    Formula scale[MAX_FACTORS];  /* g */
    Formula spread[MAX_FACTORS]; /* g times the root of the years that the step's shock is worth */
    Formula unit[MAX_FACTORS];   /* of the critic's slope in it */
    Formula hedge[MAX_FACTORS];  /* H */
    Formula loading[MAX_COSTATES]; /* e, and last that on wealth's own normal */
} FactorFormulas;

static void emit(SchemeDraft *draft, SchemeProgram program, Formula formula) {
    draft->outputs[program][draft->counts[program]++] = formula;
}

/* A user's formula, at a time and an amount that are given as text. */
static Formula at(SchemeDraft *draft, Formula formula, const char *time, const char *amount,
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

static Formula dot(const SchemeDraft *draft, const Formula *a, const Formula *b, size_t count) {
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
    BIND("x", FIELD(STATE, 0));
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
        BIND("drift", at(draft, formulas->drift[j], "mid", "0", factors->now));
        BIND("slope", at(draft, slope, "mid", "0", factors->now));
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
            BIND("g", at(draft, formulas->factor_scale[j], "mid", "0", factors->middle));
        BIND("years", years[j]);
        factors->spread[j] = OF("g * sqrt(years)");
    }
}

/* A positive factor is lognormal, with the same mean and nearly the same variance. */
static void emit_next_factors(SchemeDraft *draft, const FactorFormulas *factors,
                              const Formula *normals) {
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
        emit(draft, PROGRAM_STEP,
             OF(model->problem->formulas->positive[j]
                    ? "mean * exp(share * (shock - half * share)) + 1e-100"
                    : "mean + spread * shock"));
    }
}

/* The factors, the time, and the side and nearness of each jump. A network is not asked far beyond
 * its range. */
static void emit_features(SchemeDraft *draft, FactorFormulas *factors) {
    const Model *model = draft->scheme->model;
    const Formulas *formulas = model->problem->formulas;
    const Critic *critic = draft->critic;
    for (size_t j = 0; j < model->factors; j++) {
        BIND("y", factors->now[j]);
        NUMBER("centre", critic->centre[j]);
        NUMBER("reach", critic->reach[j]);
        LET("place", formulas->positive[j] ? "log(y)" : "y");
        emit(draft, PROGRAM_FEATURES, OF("min(max((place - centre) * (1 / reach), -6), 6)"));
        factors->unit[j] =
            OF(formulas->positive[j] ? "2 / reach / (y + exp(centre))" : "1 / reach");
    }
    NUMBER("longest", critic->horizon);
    NUMBER("end", critic->scales.end);
    emit(draft, PROGRAM_FEATURES, OF("2 * left / longest - 1"));
    emit(draft, PROGRAM_FEATURES, OF("2 * sqrt(left / longest) - 1"));
    emit(draft, PROGRAM_FEATURES, OF("2 * log(1 + left / end) / log(1 + longest / end) - 1"));
    for (size_t i = 0; i < formulas->jump_count; i++) {
        NUMBER("jump", formulas->jumps[i]);
        emit(draft, PROGRAM_FEATURES, OF("if(mid < jump, -1, 1)"));
        emit(draft, PROGRAM_FEATURES,
             OF("if(mid < jump, 3 / (1 + 32 * (jump - now) / longest), 0)"));
    }
}

/* Needs `tolerance`, and `leverage`, which is wealth over the surplus. Limits are on shares of
 * wealth, so under them the QP is solved for v / stretch. Leaves R^T g H in `hedges`, and binds
 * `growth`, the expected return, and `variance`. */
static void draft_portfolio(SchemeDraft *draft, FactorFormulas *factors, Formula *hedges) {
    const Scheme *scheme = draft->scheme;
    const SchemeBasis *basis = &scheme->basis;
    size_t k = scheme->model->factors;
    Formula growth = BIND(
        "rate", at(draft, scheme->model->problem->formulas->rate, "mid", "0", factors->middle));
    by_transposed_root(draft, factors->scale, factors->hedge, hedges);
    BIND("scale", at(draft, basis->scales[0], "mid", "0", factors->middle));
    LET("stretch", basis->limited && !scheme->stretches ? "leverage * scale" : "1");
    for (size_t j = 0; j < k; j++) factors->loading[j] = FORMULA_ZERO;
    for (size_t r = 0; r < basis->size; r++) {
        Formula premium = at(draft, basis->premium[r], "mid", "0", factors->middle), pull = premium;
        BIND("held", FIELD(EXPOSURES, r));
        growth = add_product(draft, growth, premium, LET("held", "stretch * held"));
        for (size_t j = 0; j < k; j++) {
            Formula shared = formula_constant(draft->graph, basis->shared[r][j]);
            pull = add_product(draft, pull, shared, hedges[j]);
            factors->loading[j] = add_product(draft, factors->loading[j], shared, OF("held"));
        }
        BIND("pull", pull);
        emit(draft, PROGRAM_TERMS, OF("tolerance / stretch * pull"));
    }
    for (size_t s = 0; s < scheme->stretches; s++) {
        BIND("scale", at(draft, basis->scales[s], "mid", "0", factors->middle));
        emit(draft, PROGRAM_TERMS, OF("leverage * scale"));
    }
    BIND("growth", growth);
    BIND("variance", FIELD(EXPOSURES, basis->size));
    LET("variance", "stretch^2 * variance");
    BIND("spanned", dot(draft, factors->loading, factors->loading, k));
    factors->loading[k] = OF("sqrt(max(variance * (1 - 1e-8) - spanned, 1e-30))");
}

/* Without twins the heads give  c = exp(head) / (years + tau)  and  slope = V_Y / (X V_X). */
static void draft_free_critic(SchemeDraft *draft, FactorFormulas *factors, Formula *slopes) {
    const Model *model = draft->scheme->model;
    const Investor *investor = &model->problem->investor;
    NUMBER("gamma", investor->risk_aversion);
    LET("power", "1 - gamma");
    LET("tolerance", "1 / gamma");
    LET("leverage", "1");
    BIND("head", FIELD(HEADS, 0));
    LET("wanted", "exp(head) / (max(bequest^(1 / gamma), 1 / max(max_rate, 1e-3)) + left)");
    LET("c", "consumes * min(max(wanted, min_rate), max_rate)");
    BIND("price", FIELD(ADJOINT, 0));
    LET("miss", "log(price / discount) - power * x + gamma * log(wanted)");
    emit(draft, PROGRAM_MISS,
         OF("consumes * if(miss > 1.5, miss + 1.98, if(miss < -3, miss + 2.05, exp(miss) - 1)) / "
            "-gamma"));
    for (size_t j = 0; j < model->factors; j++) {
        NUMBER("speed", fmax(model->problem->market.mean_reversion[j], 1e-3 / investor->horizon));
        NUMBER("size", draft->critic->unit[1 + j]);
        BIND("unit", factors->unit[j]);
        BIND("head", FIELD(HEADS, 1 + j));
        BIND("sample", FIELD(ADJOINT, 1 + j));
        LET("shape", "(1 - exp(-speed * left)) / (1 - exp(-speed * longest))");
        slopes[j] = LET("slope", "size * shape * unit * head");
        factors->hedge[j] = OF("power * slope");
        emit(draft, PROGRAM_MISS, OF("(sample / price - slope) * (shape / size) / unit"));
    }
}

/* As in tilted.h: under the utility's own measure wealth's shock drops out, the normals n are
 * shifted by p s with s = G^T slope, and the pass back goes through that shift. */
static void draft_scale_free(SchemeDraft *draft, FactorFormulas *factors) {
    size_t k = draft->scheme->model->factors;
    Formula slopes[MAX_FACTORS] = {0}, hedges[MAX_FACTORS] = {0}, shifts[MAX_FACTORS] = {0};
    Formula normals[MAX_FACTORS] = {0};
    draft_free_critic(draft, factors, slopes);
    emit(draft, PROGRAM_CONSUMPTION, OF("c"));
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
    emit(draft, PROGRAM_STEP, OF("next"));
    emit_next_factors(draft, factors, normals);
    emit(draft, PROGRAM_STEP, OF("weight"));
    bool logarithmic = OF("power") == FORMULA_ZERO;
    LET("grown", "x + gained / 2");
    draft->reward =
        OF(logarithmic ? "consumes * flow * (grown + log(c)) + bequest_at_death * deaths * grown"
                       : "consumes * (flow / power) * exp(power * (grown + log(c))) + "
                         "bequest_at_death * (deaths / power) * exp(power * grown)");
    draft->last =
        OF(logarithmic ? "bequest * discount * x" : "bequest * discount / power * exp(power * x)");
}

/* The income to come, valued at the critic's centre, is a table in time. Other factors scale it as
 * they scale the income where that is highest. It is only a first guess, but it does not jump. */
static void draft_resources(SchemeDraft *draft, const FactorFormulas *factors) {
    const Problem *problem = draft->scheme->model->problem;
    const Critic *critic = draft->critic;
    bool consumes = problem->investor.consumes;
    double times[INCOME_POINTS + 1], values[INCOME_POINTS + 1], state[MAX_STATE_SIZE] = {1};
    double dt = problem->investor.horizon / INCOME_POINTS, peak = 0, peak_time = 0;
    double interest = fmax(critic->growth + (consumes ? INCOME_PREMIUM : 0), 1e-3);
    Formula centre[MAX_FACTORS] = {0}, table = FORMULA_ZERO;
    for (size_t j = 0; j < problem->market.factors; j++) {
        double place = critic->centre[j];
        state[STATE_FACTORS + j] = problem->formulas->positive[j] ? exp(place) : place;
        centre[j] = formula_constant(draft->graph, state[STATE_FACTORS + j]);
    }
    times[INCOME_POINTS] = problem->investor.horizon;
    for (size_t i = INCOME_POINTS; i-- > 0;) {
        times[i] = dt * (double)i;
        state[STATE_HORIZON] = problem->investor.horizon - times[i] - dt / 2;
        double inflow = fmax(formulas_at(problem, state)->inflow, 0);
        if (i + 1 == INCOME_POINTS) values[i + 1] = consumes * inflow;
        values[i] = values[i + 1] * exp(-interest * dt) + inflow * dt * exp(-interest * dt / 2);
        if (inflow > peak) peak_time = times[i] + dt / 2;
        peak = fmax(peak, inflow);
    }
    if (draft->status == OK)
        draft->status = formula_define_table(draft->graph, "$income", VARIABLE_TIME, times, values,
                                             INCOME_POINTS + 1);
    if (draft->status == OK) draft->status = formula_parse(draft->graph, "`$income`", &table);
    NUMBER("interest", interest);
    NUMBER("peak", peak);
    NUMBER("peak_time", peak_time);
    BIND("highest", at(draft, problem->formulas->inflow, "peak_time", "0", factors->now));
    BIND("to_come", at(draft, table, "now", "0", centre));
    BIND("earning", at(draft, problem->formulas->inflow, "now", "0", centre));
    LET("standing", peak > 1e-9 * critic->wealth[0] ? "max(highest, 0) * (1 / peak)" : "0");
    LET("earning", "max(earning, 0) * standing");
    LET("resources", "x + to_come * standing");
    LET("annuity", "(1 - exp(-interest * left)) / interest + exp(-interest * left)");
}

/* With the resources M, which are the surplus and the income to come, and the heads a, q and p, a
 * consumer's critic is
 *
 *     c = M exp(a) / annuity       V_X = U'(c)     A = -c U''(c) / U'(c)
 *     -V_XX / V_X = A exp(p) / M                   H = A q / (2 reach)
 *
 * Without consumption, V_X = B'(M') exp(-A a), with A from B at M' = M grown to the horizon. */
static void draft_twin_critic(SchemeDraft *draft, FactorFormulas *factors) {
    const Model *model = draft->scheme->model;
    const Formulas *formulas = model->problem->formulas;
    bool consumes = model->problem->investor.consumes;
    const Formula *utility = consumes ? formulas->utility : formulas->terminal;
    draft_resources(draft, factors);
    NUMBER("least", log(draft->critic->wealth[2]));
    NUMBER("most", log(draft->critic->wealth[3]));
    emit(draft, PROGRAM_FEATURES,
         OF("min(max((log(resources) - (least + most) / 2) * (3 / (most - least)), -6), 6)"));
    emit(draft, PROGRAM_FEATURES, OF("2 * x / resources - 1"));
    emit(draft, PROGRAM_FEATURES, OF("2 * x / (x + earning) - 1"));
    BIND("a", FIELD(HEADS, 0));
    BIND("p", FIELD(HEADS, model->costates));
    NUMBER("impatience", model->problem->investor.discount);
    BIND("last_floor", at(draft, formulas->floor, "horizon", "0", factors->now));
    LET("level", consumes ? "resources * exp(min(max(a, -8), 8)) * (1 / annuity)"
                          : "resources * exp(interest * left)");
    const char *amount = consumes ? "level" : "level + last_floor";
    BIND("marginal", at(draft, utility[UTILITY_SLOPE], "horizon", amount, factors->now));
    BIND("bend", at(draft, utility[UTILITY_CURVATURE], "horizon", amount, factors->now));
    LET("aversion", "-level * bend / marginal");
    if (formulas->floor != FORMULA_ZERO) LET("aversion", "(aversion^4 + 0.1)^0.25");
    if (!consumes)
        LET("marginal", "marginal * bequest * exp((interest - impatience) * left - aversion * a)");
    LET("curvature", "aversion * exp(min(max(p, -8), 8)) / resources");
    for (size_t j = 0; j < model->factors; j++) {
        BIND("unit", factors->unit[j]);
        BIND("q", FIELD(HEADS, 1 + j));
        factors->hedge[j] = OF("aversion * q * unit / 2");
    }
}

/* A twin's sample v of V_X is divided by the critic's, and its slope in X is found as
 * diff v + v diff log(the critic's), so that a steep utility leaves no error from the gap. */
static void draft_twin_misses(SchemeDraft *draft, const FactorFormulas *factors) {
    size_t m = draft->scheme->model->costates;
    for (size_t f = 0; f < m; f++) {
        BIND("adjoint", FIELD(ADJOINT, f));
        emit(draft, PROGRAM_SAMPLE, OF("adjoint / (weight * discount * marginal)"));
    }
    emit(draft, PROGRAM_SAMPLE, OF("log(marginal)"));
    emit(draft, PROGRAM_SAMPLE, OF("x"));
    BIND("own", FIELD(SAMPLE, m));
    BIND("other", FIELD(TWIN, m));
    BIND("twin", FIELD(TWIN, m + 1));
    LET("fall", "own - other");
    LET("per_gap", "1 / (x - twin)");
    Formula slopes[MAX_COSTATES] = {0};
    for (size_t f = m; f-- > 0;) {
        BIND("own", FIELD(SAMPLE, f));
        BIND("other", FIELD(TWIN, f));
        LET("v", "(own + other) / 2");
        slopes[f] = OF("(own - other + v * fall) * per_gap");
    }
    LET("trust", "1 / max(abs(v) / 8, 1)");
    emit(draft, PROGRAM_MISS, OF("trust * (1 - own) / aversion"));
    LET("trust", "trust * (abs(x - twin) > 1e-5 * resources)");
    for (size_t j = 0; j + 1 < m; j++) {
        BIND("slope", slopes[1 + j]);
        BIND("unit", factors->unit[j]);
        BIND("hedge", factors->hedge[j]);
        emit(draft, PROGRAM_MISS, OF("trust * (slope - v * hedge) * 2 / (aversion * unit)"));
    }
    BIND("slope", slopes[0]);
    emit(draft, PROGRAM_MISS, OF("trust * (-slope / curvature - v) / 2"));
}

/* Twins share the tilt  theta = (1 + X V_XX / V_X) e + G^T H,  under which X V_X has no noise. It
 * is not differentiated. Binds the shock to log wealth, and leaves the shifted normals. */
static void draft_tilt(SchemeDraft *draft, const FactorFormulas *factors, const Formula *hedges,
                       Formula *normals) {
    const Scheme *scheme = draft->scheme;
    size_t m = scheme->model->costates, first = scheme->basis.size + scheme->stretches;
    LET("lean", "1 - 1 / tolerance");
    if (scheme->twins) {
        emit(draft, PROGRAM_TERMS, OF("lean"));
        BIND("lean", FIELD(TERMS, first));
    }
    LET("shock", "0");
    LET("ratio", "0");
    for (size_t f = 0; f < m; f++) {
        BIND("hedge", hedges[f]);
        if (scheme->twins && f + 1 < m) {
            emit(draft, PROGRAM_TERMS, hedges[f]);
            BIND("hedge", FIELD(TERMS, first + 1 + f));
        }
        draft->hedged[f] = BIND("e", factors->loading[f]);
        LET("s",
            scheme->kind == SCHEME_REAL ? "0" : "min(max((lean * e + hedge) * sqrt(dt), -2), 2)");
        if (scheme->twins) {
            emit(draft, PROGRAM_TILT, OF("s"));
            BIND("s", FIELD(TILT, f));
        }
        BIND("n", FIELD(NORMALS, f));
        normals[f] = LET("shifted", "n + s");
        LET("shock", "shock + e * shifted");
        LET("ratio", "ratio + s * (n + s / 2)");
        draft->hedge_prices[f] = OF("weight * marginal * invested * (-discount * sqrt(dt)) * n");
    }
}

/* Fenchel's gap  max_z (U(z) - price z) - (U(amount) - price amount)  over z > 0, with U read at
 * base + z. Newton's method in the logarithms finds z, in one step for power utility. */
static Formula fenchel_gap(SchemeDraft *draft, const Formula *utility, const char *time,
                           const Formula *factors) {
    LET("z", "amount");
    for (int turn = 0; turn < 4; turn++) {
        BIND("slope", at(draft, utility[UTILITY_SLOPE], time, "base + z", factors));
        BIND("bend", at(draft, utility[UTILITY_CURVATURE], time, "base + z", factors));
        LET("z", "z * exp(min(max(log(slope / price) * slope / (-z * bend), -4), 2))");
    }
    BIND("best", at(draft, utility[UTILITY_VALUE], time, "base + z", factors));
    BIND("own", at(draft, utility[UTILITY_VALUE], time, "base + amount", factors));
    return OF("max(best - own - price * (z - amount), 0)");
}

/* What the step's consumption, and a death within it, add to the gap. Binds the deflator of what is
 * invested. A limit on consumption has the multiplier  mu = U'(c) / V_X - 1. */
static Formula draft_step_gap(SchemeDraft *draft, const FactorFormulas *factors) {
    const Problem *problem = draft->scheme->model->problem;
    const Formulas *formulas = problem->formulas;
    LET("gap", "0");
    if (problem->investor.bequest_at_death > 0) {
        LET("base", "floor");
        LET("amount", "x");
        BIND("slope",
             at(draft, formulas->terminal[UTILITY_SLOPE], "mid", "base + x", factors->middle));
        LET("paid", "max(bequest_at_death * deaths, 1e-200)");
        LET("price", "min(slope, deflator / (2 * paid))");
        LET("deflator", "deflator - paid * price");
        BIND("lost", fenchel_gap(draft, formulas->terminal, "mid", factors->middle));
        LET("gap", "paid * lost");
    }
    if (!problem->investor.consumes) return OF("gap");
    BIND("slope", at(draft, formulas->utility[UTILITY_SLOPE], "mid", "c", factors->middle));
    LET("mu", "slope / marginal - 1");
    LET("deflator", "deflator / (1 + mu * if(mu > 0, most, least))");
    LET("slack", "mu * (if(mu > 0, max(income, 0) + spendable * most, spendable * least) - c)");
    LET("base", "0");
    LET("amount", "c");
    LET("price", "deflator * carried * (1 + mu) / flow");
    BIND("lost", fenchel_gap(draft, formulas->utility, "mid", factors->middle));
    return OF("gap + flow * lost + deflator * carried * max(slack, 0)");
}

/* The dual bound. The critic defines a fictitious market (Cvitanic and Karatzas), whose deflator
 * has the price of risk  kappa = e / tolerance - G^T H,  and the rate r + (u.alpha - e.kappa),
 * which is the most that the limits allow at the QP's solution. No feasible policy beats the
 * critic's by more than the sum of Fenchel's gaps at that deflator; income cancels. `worth` is what
 * J would gain from a unit more of yearly return on all wealth. */
static void draft_ledger(SchemeDraft *draft, const FactorFormulas *factors, const Formula *hedges,
                         const Formula *normals) {
    const Model *model = draft->scheme->model;
    size_t m = model->costates;
    Formula kappa[MAX_COSTATES] = {0},
            deflator = BIND("deflator", FIELD(STATE, m + SCHEME_DEFLATOR));
    BIND("gap", draft_step_gap(draft, factors));
    emit(draft, PROGRAM_STEP, OF("value + weight * gap"));
    for (size_t f = 0; f < m; f++) {
        BIND("e", factors->loading[f]);
        BIND("hedge", hedges[f]);
        kappa[f] = OF("e / tolerance - hedge");
    }
    BIND("priced", dot(draft, kappa, factors->loading, m));
    BIND("risk", dot(draft, kappa, kappa, m));
    BIND("shock", dot(draft, kappa, normals, m));
    emit(draft, PROGRAM_STEP,
         OF("deflator * exp(-(rate + (growth - rate - priced) / leverage + risk / 2) * dt - shock "
            "* sqrt(dt))"));
    BIND("worth", FIELD(STATE, m + SCHEME_WORTH));
    emit(draft, PROGRAM_STEP,
         OF("worth + weight * deflator * abs((x + invested) / 2 + floor) * dt"));
    BIND("deflator", deflator);
    BIND("base", at(draft, model->problem->formulas->floor, "horizon", "0", factors->now));
    LET("amount", "x");
    LET("price", "deflator / (bequest * discount)");
    BIND("lost", fenchel_gap(draft, model->problem->formulas->terminal, "horizon", factors->now));
    draft->last = OF("weight * if(bequest, bequest * discount * lost, deflator * x)");
}

/* The critic's part of a step that carries wealth: `level`, `marginal`, `tolerance` and `leverage`.
 * The portfolio is chosen for the surplus at the middle of the step; and where that is a sliver of
 * the resources, its leverage is held to what one step can bear. */
static void draft_wealth_critic(SchemeDraft *draft, FactorFormulas *factors) {
    const Formulas *formulas = draft->scheme->model->problem->formulas;
    Formula slopes[MAX_FACTORS];
    if (formulas->scale_free) {
        draft_free_critic(draft, factors, slopes);
        LET("level", "wanted * x");
        LET("marginal", "level^-gamma");
        return;
    }
    draft_twin_critic(draft, factors);
    if (draft->scheme->twins) draft_twin_misses(draft, factors);
    LET("held_wealth", "x + max(inflow - consumes * level, 0) * (dt / 2)");
    LET("tolerance", "min(1 / (held_wealth * curvature), 1 / aversion + 2 / sqrt(dt))");
    LET("leverage", formulas->floor == FORMULA_ZERO ? "1" : "max(1 + floor / held_wealth, 1e-6)");
}

/* Income and consumption come at the middle of the step, and are carried back to its start. */
static void draft_wealth(SchemeDraft *draft, FactorFormulas *factors) {
    const Formulas *formulas = draft->scheme->model->problem->formulas;
    Formula hedges[MAX_COSTATES] = {0}, normals[MAX_COSTATES] = {0};
    BIND("inflow", at(draft, formulas->inflow, "mid", "0", factors->middle));
    BIND("income", at(draft, formulas->income, "mid", "0", factors->middle));
    BIND("floor", at(draft, formulas->floor, "mid", "0", factors->middle));
    LET("inflow", "max(inflow, 0)");
    draft_wealth_critic(draft, factors);
    draft_portfolio(draft, factors, hedges);
    LET("carried", "exp(growth * (-dt / 2)) * dt");
    LET("spendable", "x / carried");
    LET("most", "1 - exp(-max_rate * dt)");
    LET("least", "1 - exp(-min_rate * dt)");
    LET("cap", "max(income, 0) + spendable * most");
    if (formulas->floor != FORMULA_ZERO)
        LET("cap", "min(cap, inflow + spendable * ((1 + most) / 2))");
    emit(draft, PROGRAM_CONSUMPTION,
         LET("c", "consumes * min(max(level, spendable * least), cap)"));
    LET("invested", "max(x + (inflow - c) * carried, 1e-9 * x)");
    draft_tilt(draft, factors, hedges, normals);
    emit(draft, PROGRAM_STEP,
         OF("invested * exp((growth - variance / 2) * dt + shock * sqrt(dt)) + 1e-100"));
    emit_next_factors(draft, factors, normals);
    emit(draft, PROGRAM_STEP, OF("weight * exp(-ratio)"));
    if (draft->scheme->kind == SCHEME_LEDGER) draft_ledger(draft, factors, hedges, normals);
    if (!draft->scheme->twins) return;
    BIND("enjoyed", at(draft, formulas->utility[0], "mid", "c", factors->middle));
    BIND("estate", at(draft, formulas->terminal[0], "mid",
                      "floor + (x + invested) / 2 * (dt / carried)", factors->middle));
    draft->reward = OF("weight * (consumes * flow * enjoyed + bequest_at_death * deaths * estate)");
    BIND("estate", at(draft, formulas->terminal[0], "horizon", "last_floor + x", factors->now));
    draft->last = OF("bequest * discount * weight * estate");
}

void scheme_draft(SchemeDraft *draft) {
    FactorFormulas factors = {0};
    bind_constants(draft);
    draft_factors(draft, &factors);
    emit_features(draft, &factors);
    (draft->scheme->carries_wealth ? draft_wealth : draft_scale_free)(draft, &factors);
    BIND("reward", draft->reward);
    if (draft->scheme->kind != SCHEME_LEDGER) emit(draft, PROGRAM_STEP, OF("value + reward"));
}
