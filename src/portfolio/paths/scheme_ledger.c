/* The dual bound under formulas, step by step. */
#include "portfolio/paths/scheme_draft.h"

/* Fenchel's gap  max_z (U(z) - price z) - (U(amount) - price amount)  over z > 0, with U read at
 * base + z. Newton's method in the logarithms finds z, in one step for power utility. */
static Formula fenchel_gap(SchemeDraft *draft, const Formula *utility, const char *time,
                           const Formula *factors) {
    LET("z", "amount");
    for (int turn = 0; turn < 4; turn++) {
        BIND("slope", draft_at(draft, utility[UTILITY_SLOPE], time, "base + z", factors));
        BIND("bend", draft_at(draft, utility[UTILITY_CURVATURE], time, "base + z", factors));
        LET("z", "z * exp(min(max(log(slope / price) * slope / (-z * bend), -4), 2))");
    }
    BIND("best", draft_at(draft, utility[UTILITY_VALUE], time, "base + z", factors));
    BIND("own", draft_at(draft, utility[UTILITY_VALUE], time, "base + amount", factors));
    return OF("max(best - own - price * (z - amount), 0)");
}

/* Binds `reward` to what the node's consumption, and a death at it, add to the gap, and `deflator`
 * to that of what is invested. A limit on consumption has the multiplier  mu = U'(c) / V_X - 1.
 * Any multiplier gives a true bound, so mu also steers the deflator back to the critic's V_X, from
 * which years near the cap would carry it far. Off the cap that costs slack in proportion to x, and
 * pays only for what has strayed beyond -x V_XX / V_X. */
void draft_ledger_gap(SchemeDraft *draft, const FactorFormulas *factors) {
    const Problem *problem = draft->scheme->model->problem;
    const Formulas *formulas = problem->formulas;
    BIND("deflator", FIELD(STATE, draft->scheme->model->costates + SCHEME_DEFLATOR));
    if (problem->investor.bequest_at_death > 0) {
        BIND("base", draft_at(draft, formulas->floor, "now", "0", factors->now));
        LET("amount", "arrived");
        BIND("slope", draft_at(draft, formulas->terminal[UTILITY_SLOPE], "now", "base + amount",
                               factors->now));
        LET("paid", "max(bequest_at_death * deaths, 1e-200)");
        LET("price", "min(slope, deflator / (2 * paid))");
        LET("deflator", "deflator - paid * price");
        BIND("lost", fenchel_gap(draft, formulas->terminal, "now", factors->now));
        LET("reward", "weight * paid * lost");
    }
    if (!problem->investor.consumes) return;
    BIND("slope", draft_at(draft, formulas->utility[UTILITY_SLOPE], "now", "c", factors->now));
    LET("mu", "slope / marginal - 1");
    LET("strayed", "min(deflator / (discount * marginal) - 1, 1)");
    LET("pull", "min(1 / (span * most), 3)");
    LET("mu",
        "if(c < cap, mu + pull * max(strayed - x * curvature, 0), max(mu + pull * strayed, 0))");
    LET("deflator", "deflator / (1 + mu * span * if(mu > 0, most, least))");
    LET("slack", "mu * (if(mu > 0, top, bottom) - c)");
    LET("base", "0");
    LET("amount", "c");
    LET("price", "deflator * (1 + mu) / discount");
    BIND("lost", fenchel_gap(draft, formulas->utility, "now", factors->now));
    LET("reward", "reward + weight * (flow * lost + deflator * span * max(slack, 0))");
}

/* The dual bound. The critic defines a fictitious market (Cvitanic and Karatzas), whose deflator
 * has the price of risk  kappa = e / tolerance - G^T H,  and the rate r + (u.alpha - e.kappa),
 * which is the most that the limits allow at the QP's solution. No feasible policy beats the
 * critic's by more than the sum of Fenchel's gaps at that deflator; income cancels. `worth` is what
 * J would gain from a unit more of yearly return on all wealth. */
void draft_ledger(SchemeDraft *draft, const FactorFormulas *factors, const Formula *hedges,
                  const Formula *normals) {
    const Model *model = draft->scheme->model;
    size_t m = model->costates;
    Formula kappa[MAX_COSTATES] = {0};
    BIND("rate", draft_at(draft, model->problem->formulas->rate, "mid", "0", factors->middle));
    for (size_t f = 0; f < m; f++) {
        BIND("e", factors->loading[f]);
        BIND("hedge", hedges[f]);
        kappa[f] = OF("e / tolerance - hedge");
    }
    BIND("priced", draft_dot(draft, kappa, factors->loading, m));
    BIND("risk", draft_dot(draft, kappa, kappa, m));
    BIND("shock", draft_dot(draft, kappa, normals, m));
    draft_emit(
        draft, PROGRAM_STEP,
        OF("deflator * exp(-(rate + (growth - rate - priced) / leverage + risk / 2) * dt - shock "
           "* sqrt(dt))"));
    BIND("worth", FIELD(STATE, m + SCHEME_WORTH));
    draft_emit(draft, PROGRAM_STEP, OF("worth + weight * deflator * abs(invested + floor) * dt"));
    BIND("deflator", FIELD(STATE, m + SCHEME_DEFLATOR));
    BIND("base", draft_at(draft, model->problem->formulas->floor, "horizon", "0", factors->now));
    LET("amount", "arrived");
    LET("price", "deflator / (bequest * discount)");
    BIND("lost", fenchel_gap(draft, model->problem->formulas->terminal, "horizon", factors->now));
    draft->last = OF("weight * if(bequest, bequest * discount * lost, deflator * arrived)");
}
