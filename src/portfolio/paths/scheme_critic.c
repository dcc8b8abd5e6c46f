/* What a critic reads under formulas, what its heads mean, and how a path says that they miss. */
#include <math.h>

#include "portfolio/model/states.h"
#include "portfolio/paths/scheme_draft.h"

enum { INCOME_POINTS = 512 };

/* A consumer's income is first valued at this much over today's rate. */
static const double INCOME_PREMIUM = 0.02;

/* The factors, the time, and the side and nearness of each jump. A network is not asked far beyond
 * its range. */
void draft_features(SchemeDraft *draft, FactorFormulas *factors) {
    const Model *model = draft->scheme->model;
    const Formulas *formulas = model->problem->formulas;
    const Critic *critic = draft->critic;
    for (size_t j = 0; j < model->factors; j++) {
        BIND("y", factors->now[j]);
        NUMBER("centre", critic->centre[j]);
        NUMBER("reach", critic->reach[j]);
        LET("place", formulas->positive[j] ? "log(y)" : "y");
        draft_emit(draft, PROGRAM_FEATURES, OF("min(max((place - centre) * (1 / reach), -6), 6)"));
        factors->unit[j] =
            OF(formulas->positive[j] ? "2 / reach / (y + exp(centre))" : "1 / reach");
    }
    NUMBER("longest", critic->horizon);
    NUMBER("end", critic->scales.end);
    draft_emit(draft, PROGRAM_FEATURES, OF("2 * left / longest - 1"));
    draft_emit(draft, PROGRAM_FEATURES, OF("2 * sqrt(left / longest) - 1"));
    draft_emit(draft, PROGRAM_FEATURES, OF("2 * log(1 + left / end) / log(1 + longest / end) - 1"));
    for (size_t i = 0; i < formulas->jump_count; i++) {
        NUMBER("jump", formulas->jumps[i]);
        draft_emit(draft, PROGRAM_FEATURES, OF("if(mid < jump, -1, 1)"));
        draft_emit(draft, PROGRAM_FEATURES,
                   OF("if(mid < jump, 3 / (1 + 32 * (jump - now) / longest), 0)"));
    }
}

/* Without twins the heads give  c = exp(head) / (years + tau)  and  slope = V_Y / (X V_X). */
void draft_free_critic(SchemeDraft *draft, FactorFormulas *factors, Formula *slopes) {
    const Model *model = draft->scheme->model;
    const Investor *investor = &model->problem->investor;
    NUMBER("gamma", investor->risk_aversion);
    LET("power", "1 - gamma");
    LET("tolerance", "1 / gamma");
    LET("leverage", "1");
    NUMBER("acts", !draft->critic->only_tilts);
    BIND("head", FIELD(HEADS, 0));
    LET("wanted", "exp(acts * head) / (max(bequest^(1 / gamma), 1 / max(max_rate, 1e-3)) + left)");
    LET("c", "consumes * min(max(wanted, min_rate), max_rate)");
    BIND("price", FIELD(ADJOINT, 0));
    LET("miss", "log(price / discount) - power * x + gamma * log(wanted)");
    draft_emit(
        draft, PROGRAM_MISS,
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
        factors->hedge[j] = OF("acts * power * slope");
        draft_emit(draft, PROGRAM_MISS, OF("(sample / price - slope) * (shape / size) / unit"));
    }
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
    BIND("highest", draft_at(draft, problem->formulas->inflow, "peak_time", "0", factors->now));
    BIND("to_come", draft_at(draft, table, "now", "0", centre));
    BIND("earning", draft_at(draft, problem->formulas->inflow, "now", "0", centre));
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
    draft_emit(draft, PROGRAM_FEATURES,
               OF("min(max((log(resources) - (least + most) / 2) * (3 / (most - least)), -6), 6)"));
    draft_emit(draft, PROGRAM_FEATURES, OF("2 * x / resources - 1"));
    draft_emit(draft, PROGRAM_FEATURES, OF("2 * x / (x + earning) - 1"));
    BIND("a", FIELD(HEADS, 0));
    BIND("p", FIELD(HEADS, model->costates));
    NUMBER("impatience", model->problem->investor.discount);
    BIND("last_floor", draft_at(draft, formulas->floor, "horizon", "0", factors->now));
    LET("level", consumes ? "resources * exp(min(max(a, -8), 8)) * (1 / annuity)"
                          : "resources * exp(interest * left)");
    const char *amount = consumes ? "level" : "level + last_floor";
    BIND("marginal", draft_at(draft, utility[UTILITY_SLOPE], "horizon", amount, factors->now));
    BIND("bend", draft_at(draft, utility[UTILITY_CURVATURE], "horizon", amount, factors->now));
    LET("aversion", "-level * bend / marginal");
    if (formulas->floor != FORMULA_ZERO) LET("aversion", "(aversion^4 + 0.1)^0.25");
    if (!consumes)
        LET("marginal", "marginal * bequest * exp((interest - impatience) * left - aversion * a)");
    LET("steepness", "exp(min(max(p, -8), 8)) / resources");
    LET("curvature", "aversion * steepness");
    LET("propensity", "level * steepness");
    for (size_t j = 0; j < model->factors; j++) {
        BIND("unit", factors->unit[j]);
        BIND("q", FIELD(HEADS, 1 + j));
        factors->hedge[j] = OF("aversion * q * unit / 2");
    }
}

/* The adjoint at a node also counts the income and deaths of the half step before it. */
static void draft_samples(SchemeDraft *draft) {
    size_t m = draft->scheme->model->costates, variables[MAX_COSTATES];
    Formula early[] = {OF("inflow * before"), OF("weight * bequeathed * (before / span)")};
    Formula prices[] = {FIELD(ADJOINT, 0), FORMULA_ONE}, counted[MAX_COSTATES] = {0};
    for (size_t f = 0; f < m; f++) variables[f] = draft->scheme->first[GROUP_STATE] + f;
    if (draft->status == OK)
        draft->status =
            formula_gradient(draft->graph, early, prices, LENGTH(early), variables, m, counted);
    LET("overshoot", "(spent - c) * before");
    LET("expected", "marginal * exp(-min(max(curvature * overshoot, -1), 1))");
    LET("per_marginal", "1 / (weight * discount * expected)");
    for (size_t f = 0; f < m; f++) {
        BIND("adjoint", FIELD(ADJOINT, f));
        BIND("counted", counted[f]);
        draft_emit(draft, PROGRAM_SAMPLE, OF("(adjoint - counted) * per_marginal"));
    }
    draft_emit(draft, PROGRAM_SAMPLE, OF("log(expected)"));
    draft_emit(draft, PROGRAM_SAMPLE, LET("own_x", "x + overshoot"));
}

/* A twin's sample v of V_X is divided by the critic's, and its slope in X is found as
 * diff v + v diff log(the critic's), so that a steep utility leaves no error from the gap. */
void draft_twin_misses(SchemeDraft *draft, const FactorFormulas *factors) {
    size_t m = draft->scheme->model->costates;
    draft_samples(draft);
    BIND("own", FIELD(SAMPLE, m));
    BIND("other", FIELD(TWIN, m));
    BIND("twin", FIELD(TWIN, m + 1));
    LET("fall", "own - other");
    LET("per_gap", "1 / (own_x - twin)");
    Formula slopes[MAX_COSTATES] = {0};
    for (size_t f = m; f-- > 0;) {
        BIND("own", FIELD(SAMPLE, f));
        BIND("other", FIELD(TWIN, f));
        LET("v", "(own + other) / 2");
        slopes[f] = OF("(own - other + v * fall) * per_gap");
    }
    LET("trust", "1 / max(abs(v) / 8, 1)");
    draft_emit(draft, PROGRAM_MISS, OF("trust * (1 - own) / aversion"));
    LET("trust", "trust * (abs(own_x - twin) > 1e-5 * resources)");
    for (size_t j = 0; j + 1 < m; j++) {
        BIND("slope", slopes[1 + j]);
        BIND("unit", factors->unit[j]);
        BIND("hedge", factors->hedge[j]);
        draft_emit(draft, PROGRAM_MISS, OF("trust * (slope - v * hedge) * 2 / (aversion * unit)"));
    }
    BIND("slope", slopes[0]);
    draft_emit(draft, PROGRAM_MISS, OF("trust * (-slope / curvature - v) / 2"));
}

/* Binds `level`, the consumption that the critic wants, and `marginal`, its V_X. */
void draft_wealth_critic(SchemeDraft *draft, FactorFormulas *factors) {
    Formula slopes[MAX_FACTORS];
    if (!draft->scheme->model->problem->formulas->scale_free) {
        draft_twin_critic(draft, factors);
        return;
    }
    draft_free_critic(draft, factors, slopes);
    LET("resources", "x");
    LET("curvature", "gamma / x");
    LET("propensity", "wanted");
    LET("level", "wanted * x");
    LET("marginal", "level^-gamma");
}
