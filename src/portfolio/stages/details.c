/* The tables of a verbose summary that describe the states and their decisions. */
#include <math.h>

#include "portfolio/stages/parts.h"

enum { SHOWN_STATES = 5, SHOWN_HOLDINGS = 3 };

static Status print_statuses(FILE *out, Store *store, const char *prefix) {
    size_t counts[STATE_STATUSES + 1], total = 0;
    TRY(digest_statuses(store, prefix, counts, LENGTH(counts)));
    for (size_t s = 0; s < LENGTH(counts); s++) total += counts[s];
    fprintf(out, "States: %zu of %zu good.\n", counts[STATE_GOOD], total);
    for (size_t s = 1; s < LENGTH(counts); s++)
        if (counts[s])
            fprintf(out, "  %zu with status %zu, %s.\n", counts[s], s,
                    status_text((StateStatus)s).name);
    return OK;
}

static Status print_error(FILE *out, Store *store, const char *prefix, const char *label,
                          const char *name, const char *other, const char *note) {
    Digest digest;
    TRY(digest_dataset(store, prefix, name, other, &digest));
    fprintf(out, "  %-30s %-9.1e %-9.1e %s\n", label, digest.typical, digest.worst, note);
    return OK;
}

typedef struct {
    double count[CAUSES], squares[CAUSES], worst[CAUSES];
} CauseDigest;

static void add_causes(void *context, const double *parts, const double *other, size_t width) {
    (void)other;
    CauseDigest *digest = context;
    for (size_t cause = 0; cause < size_min(width, CAUSES); cause++) {
        if (isnan(parts[cause])) continue;
        digest->count[cause]++;
        digest->squares[cause] += parts[cause] * parts[cause];
        digest->worst[cause] = fmax(digest->worst[cause], parts[cause]);
    }
}

static Status print_total(FILE *out, Store *store, const char *prefix, const char *label,
                          const char *name) {
    static const char *const causes[CAUSES] = {"sampling", "the time step", "the policy"};
    CauseDigest parts = {0};
    TRY(print_error(out, store, prefix, label, name, NULL, "95% bound"));
    TRY(digest_visit(store, prefix, NAME("%s_parts", name), NULL, add_causes, &parts));
    for (size_t cause = 0; cause < CAUSES; cause++) {
        fprintf(out, "    from %-23s ", causes[cause]);
        if (parts.count[cause] > 0)
            fprintf(out, "%-9.1e %.1e\n", sqrt(parts.squares[cause] / parts.count[cause]),
                    parts.worst[cause]);
        else
            fprintf(out, "not measured, so the total leaves it out; set tolerance\n");
    }
    return OK;
}

/* A result may hold standard errors alone. */
static Status print_errors(FILE *out, Store *store, const char *prefix, const Problem *problem) {
    bool totals = store_has(store, "decoded/weights_error");
    fprintf(out, "\nErrors in a state's decision     typical   worst\n");
    if (totals)
        TRY(print_total(out, store, prefix, "largest in a weight", "decoded/weights_error"));
    if (totals && problem->investor.consumes)
        TRY(print_total(out, store, prefix, "in consumption, as a share",
                        "decoded/consumption_error"));
    if (!totals)
        TRY(print_error(out, store, prefix, "sampling", "decoded/weights_se", NULL,
                        "standard error; the total is not known"));
    if (!*prefix && problem->actor.net.layers)
        TRY(print_error(out, store, prefix, "effect of the shift", "decoded/shift_effect", NULL,
                        problem->actor.reads_wealth
                            ? "this actor reads wealth, and that part is actor error"
                            : ""));
    if (!store_has(store, "closed_form")) return OK;
    return print_error(out, store, prefix, "distance from the closed form", "decoded/weights",
                       "closed_form/weights",
                       problem->costs.holdings ? "which ignores trading costs" : "");
}

static Status print_mean(FILE *out, Store *store, const char *group, const char *name) {
    const char *path = NAME("%s/%s", group, name);
    Digest digest = {.mean = NAN};
    if (store_has(store, path)) TRY(digest_dataset(store, "", path, NULL, &digest));
    if (store_has_attribute(store, group, name))
        TRY(store_get_number(store, group, name, &digest.mean));
    if (isnan(digest.mean))
        fprintf(out, " %12s", "-");
    else
        fprintf(out, " %12.2e", digest.mean);
    return OK;
}

static Status print_actions(FILE *out, Store *store, const char *prefix) {
    static const char *const groups[] = {"reference", "barrier", "qp", "decoded"};
    static const char *const columns[] = {"kkt_residual",        "hamiltonian_gain",
                                          "hamiltonian_gap",     "holdout_gain",
                                          "negative_gain_share", "closed_form_rmse"};
    fprintf(
        out,
        "\nMeans        KKT residual         gain    gap to QP holdout gain share losing  RMSE, "
        "exact\n");
    for (size_t g = 0; g < LENGTH(groups); g++) {
        const char *group = NAME("%s%s", prefix, groups[g]);
        if (!store_has(store, group)) continue;
        fprintf(out, "  %-10s", g == 0 ? "policy" : groups[g]);
        for (size_t c = 0; c < LENGTH(columns); c++) TRY(print_mean(out, store, group, columns[c]));
        fprintf(out, "\n");
    }
    return OK;
}

/* Sets each weight that it prints to 0. */
static void print_holdings(FILE *out, const Market *market, double *weights) {
    for (size_t shown = 0; shown < SHOWN_HOLDINGS; shown++) {
        size_t largest = 0;
        for (size_t i = 0; i < market->assets; i++)
            largest = fabs(weights[i]) > fabs(weights[largest]) ? i : largest;
        if (!(fabs(weights[largest]) > 0)) break;
        fprintf(out, "%s%.24s %.2f%%", shown ? ", " : "  ", market->asset_names[largest],
                100 * weights[largest]);
        weights[largest] = 0;
    }
    fprintf(out, "\n");
}

Status detail_first_states(Session *session) {
    const Solver *solver = session->context;
    const Problem *problem = &solver->problem;
    Store *store = session->store;
    FILE *out = session->summary;
    const char *prefix = results_best_prefix(store);
    size_t n = problem->market.assets;
    const char *weights_name = NAME("%sdecoded/weights", prefix);
    double *weights = NULL;
    TRY(NEW(session->arena, weights, n));
    const char *names[] = {"states/wealth", "states/horizon",
                           NAME("%sdecoded/consumption_rate", prefix)};
    TRY(store_check_rows(store, weights_name, problem->settings.states, n));
    fprintf(out, "\nState     wealth   horizon  consumes  invested  largest holdings (/%s)\n",
            weights_name);
    for (size_t s = 0; s < size_min(SHOWN_STATES, problem->settings.states); s++) {
        double values[LENGTH(names)], invested = 0;
        for (size_t i = 0; i < LENGTH(names); i++) {
            TRY(store_check_rows(store, names[i], problem->settings.states, 1));
            TRY(store_read_rows(store, names[i], s, 1, &values[i]));
        }
        TRY(store_read_rows(store, weights_name, s, 1, weights));
        for (size_t i = 0; i < n; i++) invested += weights[i];
        fprintf(out, "%5zu %10.4g %9.4g %8.2f%% %8.2f%%", s, values[0], values[1], 100 * values[2],
                100 * invested);
        print_holdings(out, &problem->market, weights);
    }
    return OK;
}

Status detail_decisions(Session *session, const char *prefix) {
    const Solver *solver = session->context;
    const Problem *problem = &solver->problem;
    Store *store = session->store;
    FILE *out = session->summary;
    TRY(print_statuses(out, store, prefix));
    if (!store_has(store, "reference/kkt_residual")) return OK;
    TRY(print_errors(out, store, prefix, problem));
    return print_actions(out, store, prefix);
}
