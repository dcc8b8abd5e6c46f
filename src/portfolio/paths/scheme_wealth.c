/* A step that carries wealth, by Strang's splitting. At a node come the income and consumption of
 * half of the step on either side. What they leave is invested until the next node.
 *
 * So the state's surplus is the one that has `arrived`, before those flows. The critic is read at
 * the surplus x of the node's own time, which the last node's consumption predicts.
 *
 * The error is of second order in the step, but for what the weights lose by standing still within
 * it. That is small, unless a volatility or a binding limit moves with the state. */
#include "portfolio/paths/scheme_draft.h"

/* Twins share the tilt  theta = (1 + X V_XX / V_X) e + G^T H,  under which X V_X has no noise. It
 * is not differentiated. For J the 1 becomes X / M. Binds the shock to log wealth, and leaves the
 * shifted normals. */
static void draft_tilt(SchemeDraft *draft, const FactorFormulas *factors, const Formula *hedges,
                       Formula *normals) {
    const Scheme *scheme = draft->scheme;
    size_t m = scheme->model->costates, first = scheme->basis.size + scheme->stretches;
    BIND("valuing", draft->clock[CLOCK_VALUING]);
    LET("lean", "if(valuing, x / resources, 1) - 1 / tolerance");
    if (scheme->twins) {
        draft_emit(draft, PROGRAM_TERMS, OF("lean"));
        BIND("lean", FIELD(TERMS, first));
    }
    LET("shock", "0");
    LET("ratio", "0");
    for (size_t f = 0; f < m; f++) {
        BIND("hedge", hedges[f]);
        if (scheme->twins && f + 1 < m) {
            draft_emit(draft, PROGRAM_TERMS, hedges[f]);
            BIND("hedge", FIELD(TERMS, first + 1 + f));
        }
        draft->hedged[f] = BIND("e", factors->loading[f]);
        LET("s",
            scheme->kind == SCHEME_REAL ? "0" : "min(max((lean * e + hedge) * sqrt(dt), -2), 2)");
        if (scheme->twins) {
            draft_emit(draft, PROGRAM_TILT, OF("s"));
            BIND("s", FIELD(TILT, f));
        }
        BIND("n", FIELD(NORMALS, f));
        normals[f] = LET("shifted", "n + s");
        LET("shock", "shock + e * shifted");
        LET("ratio", "ratio + s * (n + s / 2)");
        draft->hedge_prices[f] = OF("weight * marginal * invested * (-discount * sqrt(dt)) * n");
    }
}

/* A rate of spending m becomes  tanh(m after) / after,  so that a surplus which is spent at that
 * rate decays as it should, however long the step. Binds the shares of the arrived surplus that
 * may go at this node, the limits on consumption, and x. */
static void draft_flows(SchemeDraft *draft, const FactorFormulas *factors) {
    const Model *model = draft->scheme->model;
    const Formulas *formulas = model->problem->formulas;
    BIND("before", draft->clock[CLOCK_BEFORE]);
    BIND("after", draft->clock[CLOCK_AFTER]);
    BIND("arrived", FIELD(STATE, 0));
    BIND("spent", FIELD(STATE, model->costates + SCHEME_SPENT));
    BIND("inflow", draft_at(draft, formulas->inflow, "now", "0", factors->now));
    BIND("income", draft_at(draft, formulas->income, "now", "0", factors->now));
    BIND("mortality", draft_at(draft, formulas->mortality, "now", "0", factors->now));
    LET("span", "before + after");
    LET("flow", "discount * span");
    LET("deaths", "flow * mortality");
    LET("inflow", "max(inflow, 0)");
    LET("fastest", "2 / (1 + exp(-2 * max_rate * after)) - 1");
    LET("slowest", "2 / (1 + exp(-2 * min_rate * after)) - 1");
    LET("most", "fastest / (after + fastest * before)");
    LET("least", "slowest / (after + slowest * before)");
    LET("bottom", "(arrived + inflow * before) * least");
    LET("top", "max(income, 0) + arrived * most");
    LET("cap", formulas->floor == FORMULA_ZERO
                   ? "top"
                   : "min(top, inflow + arrived * ((1 + fastest) / (2 * after + (1 + fastest) * "
                     "before)))");
    LET("spent", "consumes * min(spent, inflow + arrived * most)");
    LET("x", "arrived + (inflow - spent) * before");
}

/* The weights are chosen for what is invested. Where that is a sliver of the resources, its
 * leverage is held to what one step can bear. */
static void draft_choices(SchemeDraft *draft, FactorFormulas *factors, Formula *hedges) {
    const Formulas *formulas = draft->scheme->model->problem->formulas;
    LET("level", "spent + (level - spent) / (1 + propensity * before)");
    draft_emit(draft, PROGRAM_CONSUMPTION, LET("c", "consumes * min(max(level, bottom), cap)"));
    draft_emit(draft, PROGRAM_CONSUMPTION,
               LET("invested", "max(arrived + (inflow - c) * span, 1e-9 * arrived)"));
    BIND("floor", draft_at(draft, formulas->floor, "mid", "0", factors->middle));
    if (!formulas->scale_free) {
        LET("tolerance", "min(1 / (invested * curvature), 1 / aversion + 2 / sqrt(dt))");
        LET("leverage", formulas->floor == FORMULA_ZERO ? "1" : "max(1 + floor / invested, 1e-6)");
    }
    draft_portfolio(draft, factors, hedges);
}

/* Binds the node's reward, and the part of it that is for a death. An estate is not valued at x,
 * whose derivative lacks the consumption before the node. */
static void draft_rewards(SchemeDraft *draft, const FactorFormulas *factors) {
    const Formulas *formulas = draft->scheme->model->problem->formulas;
    BIND("enjoyed", draft_at(draft, formulas->utility[0], "now", "c", factors->now));
    BIND("least_wealth", draft_at(draft, formulas->floor, "now", "0", factors->now));
    LET("left_behind", "least_wealth + max(arrived + (inflow - c) * before, 1e-9 * arrived)");
    BIND("estate", draft_at(draft, formulas->terminal[0], "now", "left_behind", factors->now));
    LET("bequeathed", "bequest_at_death * deaths * estate");
    draft->reward = LET("reward", "weight * (if(consumes, flow * enjoyed, 0) + bequeathed)");
    BIND("estate",
         draft_at(draft, formulas->terminal[0], "horizon", "last_floor + arrived", factors->now));
    draft->last = OF("bequest * discount * weight * estate");
}

/* The expected return feels half of the step's shock to the factors. A ledger's must not, since
 * its bound is for coefficients that stand still. */
void draft_wealth(SchemeDraft *draft, FactorFormulas *factors) {
    const Scheme *scheme = draft->scheme;
    Formula hedges[MAX_COSTATES] = {0}, normals[MAX_COSTATES] = {0};
    draft_flows(draft, factors);
    draft_wealth_critic(draft, factors);
    draft_choices(draft, factors, hedges);
    draft_tilt(draft, factors, hedges, normals);
    Formula shock = OF("shock");
    draft_next_factors(draft, factors, normals);
    BIND("shock", shock);
    BIND("shocked", draft_growth(draft, factors->next));
    BIND("unshocked", draft_growth(draft, factors->mean));
    LET("earned", scheme->kind == SCHEME_LEDGER ? "growth" : "growth + (shocked - unshocked) / 2");
    Formula next = OF("invested * exp((earned - variance / 2) * dt + shock * sqrt(dt)) + 1e-100");
    LET("reward", "0");
    if (scheme->twins) draft_rewards(draft, factors);
    if (scheme->kind == SCHEME_LEDGER) draft_ledger_gap(draft, factors);
    draft_next_state(draft, next, factors, "weight * exp(-ratio)", "c");
    if (scheme->kind == SCHEME_LEDGER) draft_ledger(draft, factors, hedges, normals);
    if (scheme->twins) draft_twin_misses(draft, factors);
}
