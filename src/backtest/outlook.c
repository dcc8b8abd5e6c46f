#include "backtest/outlook.h"

#include <math.h>
#include <string.h>

Status outlook_create(Arena *arena, const Account *account, const MarketEstimate *estimate,
                      const Mandate *mandate, Outlook *outlook) {
    size_t n = mandate->assets;
    *outlook = (Outlook){
        .account = account, .estimate = estimate, .mandate = mandate, .holding_period = NAN};
    double **vectors[] = {&outlook->years, &outlook->unit_costs, &outlook->steady,
                          &outlook->drift, &outlook->costs,      &outlook->impact};
    for (size_t v = 0; v < LENGTH(vectors); v++) TRY(NEW(arena, *vectors[v], n));
    TRY(NEW(arena, outlook->shares, n * estimate->signals.count));
    TRY(NEW(arena, outlook->loading, n * estimate->signals.count));
    TRY(NEW(arena, outlook->is_planned, n));
    return NEW(arena, outlook->work, n * (n + 1));
}

/* With one stated holding period, the fee is that of the universe's typical price. Returns whether
 * trading costs anything. */
static bool set_unit_costs(Outlook *outlook) {
    const Backtest *backtest = outlook->account->backtest;
    const Variant *variant = outlook->account->variant;
    const Window *window = &outlook->estimate->window;
    const double *prices = backtest->panel.prices + (window->end - 1) * backtest->panel.assets;
    double typical = 0, total = 0;
    memset(outlook->unit_costs, 0, backtest->panel.assets * sizeof(double));
    for (size_t c = 0; c < window->count; c++)
        typical += 1 / prices[window->columns[c]] / (double)window->count;
    for (size_t c = 0; c < window->count; c++) {
        size_t i = window->columns[c];
        double shares = isnan(variant->holding_period) ? 1 / prices[i] : typical;
        outlook->unit_costs[i] = variant->cost + variant->slippage + variant->per_share * shares +
                                 (backtest->proportional ? backtest->proportional[i] : 0);
        total += outlook->unit_costs[i];
    }
    return total > 0 || backtest->impact;
}

/* tolerance (the forecast, with these shares of its signals) + hedge. Null shares are all 0. */
static void set_drift(Outlook *outlook, const double *shares, size_t signals, double tolerance,
                      const double *hedge) {
    const MarketEstimate *estimate = outlook->estimate;
    size_t n = outlook->mandate->assets;
    memcpy(outlook->drift, estimate->forecast, n * sizeof(double));
    for (size_t c = 0; c < estimate->window.count; c++) {
        size_t i = estimate->window.columns[c];
        for (size_t s = i * signals; s < (i + 1) * signals; s++)
            outlook->drift[i] -= (shares ? 1 - shares[s] : 1) * estimate->parts[s];
    }
    market_estimate_shrink(estimate, outlook->drift);
    for (size_t i = 0; i < n; i++)
        outlook->drift[i] = tolerance * outlook->drift[i] + (hedge ? hedge[i] : 0);
}

/* The signals as a trader sees them who acts every `step` rows, and earns their mean in between. */
static Signals scheduled_signals(Outlook *outlook, double *earned) {
    Signals signals = outlook->estimate->signals;
    double step = outlook->account->backtest->rules.step;
    for (size_t s = 0; s < signals.count; s++) {
        double rho = signals.persistence[s];
        signals.persistence[s] = pow(rho, step);
        earned[s] = (1 - signals.persistence[s]) / (step * (1 - rho));
        for (size_t i = 0; i < outlook->mandate->assets; i++)
            outlook->loading[i * signals.count + s] =
                earned[s] * signals.loading[i * signals.count + s];
    }
    signals.loading = outlook->loading;
    return signals;
}

static void plan(Outlook *outlook, Qp *qp) {
    const Backtest *backtest = outlook->account->backtest;
    double earned[MAX_SIGNALS] = {0}, gamma = outlook->account->variant->risk_aversion;
    Signals signals = scheduled_signals(outlook, earned);
    set_drift(outlook, NULL, signals.count, 1 / gamma, NULL);
    qp_start_from(qp, outlook->steady);
    qp_solve(qp, (QpTerms){.drift = outlook->drift}, outlook->steady);
    TradingTerms terms = {.assets = backtest->panel.assets,
                          .risk_aversion = gamma,
                          .period = backtest->rules.step / backtest->rules.per_year,
                          .covariance = outlook->estimate->covariance,
                          .weights = outlook->steady,
                          .lower = outlook->mandate->lower,
                          .upper = outlook->mandate->upper,
                          .cost = outlook->unit_costs,
                          .impact = backtest->impact,
                          .signals = &signals};
    bool found = look_ahead_stays(&terms, outlook->work, outlook->years);
    double left = fmax(backtest->rules.horizon / terms.period, 1);
    for (size_t i = 0; i < terms.assets; i++) {
        Holding holding = look_ahead_holding(outlook->years[i], left);
        outlook->years[i] = found ? terms.period * holding.periods : NAN;
        for (size_t s = 0; s < signals.count; s++) {
            double rho = signals.persistence[s];
            outlook->shares[i * signals.count + s] =
                earned[s] * look_ahead_share(holding, rho, pow(rho, left));
        }
    }
}

/* A plan lasts until the forecast is refitted, or a name joins the universe. */
static void update_plan(Outlook *outlook, Qp *qp) {
    const Window *window = &outlook->estimate->window;
    bool due = outlook->estimate->is_refitted;
    for (size_t c = 0; c < window->count; c++) due |= !outlook->is_planned[window->columns[c]];
    if (!due) return;
    plan(outlook, qp);
    memset(outlook->is_planned, 0, outlook->mandate->assets * sizeof(bool));
    double logs = 0;
    for (size_t c = 0; c < window->count; c++) {
        outlook->is_planned[window->columns[c]] = true;
        logs += log(outlook->years[window->columns[c]]);
    }
    outlook->holding_period = window->count ? exp(logs / (double)window->count) : NAN;
}

QpTerms outlook_blind_terms(Outlook *outlook, double tolerance, const double *hedge) {
    set_drift(outlook, NULL, 0, tolerance, hedge);
    return (QpTerms){.drift = outlook->drift, .holdings = outlook->account->holdings};
}

QpTerms outlook_terms(Outlook *outlook, Qp *qp, double tolerance, const double *hedge) {
    const Backtest *backtest = outlook->account->backtest;
    double stated = outlook->account->variant->holding_period;
    bool derived = isnan(stated);
    if (!set_unit_costs(outlook) && !(derived && backtest->rules.step > 1))
        return outlook_blind_terms(outlook, tolerance, hedge);
    if (derived) update_plan(outlook, qp);
    if (!derived) outlook->holding_period = stated;
    set_drift(outlook, outlook->shares, derived ? outlook->estimate->signals.count : 0, tolerance,
              hedge);
    for (size_t i = 0; i < backtest->panel.assets; i++) {
        double years = derived ? outlook->years[i] : stated;
        outlook->costs[i] = tolerance * (outlook->unit_costs[i] / years);
        if (backtest->impact) outlook->impact[i] = tolerance * backtest->impact[i] / years;
    }
    return (QpTerms){.drift = outlook->drift,
                     .costs = outlook->costs,
                     .impact = backtest->impact ? outlook->impact : NULL,
                     .holdings = outlook->account->holdings};
}
