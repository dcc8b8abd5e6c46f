/* The tables of a portfolio summary that describe the states and their decisions. */
#include <math.h>
#include <stdio.h>

#include "cli/portfolio.h"
#include "portfolio/decode/row.h"
#include "portfolio/stages/digest.h"

enum { SHOWN_STATES = 5, SHOWN_HOLDINGS = 3 };

Status print_statuses(Store *store, const char *prefix) {
    static const char *const meanings[STATE_STATUSES + 1] = {
        "good",
        "had paths that turned non-finite, and no decision; the actor may run away there",
        "had bad curvature (P_XX not clearly negative), and no decision; raise harvest.paths",
        "had a QP that was not solved, and no decision",
        "had heavy tails: a handful of paths hold the variance, so do not trust the error bars",
        "missed the tolerance; raise harvest.max_paths or harvest.tolerance",
        "had an unknown status"};
    size_t counts[LENGTH(meanings)], total = 0;
    TRY(digest_statuses(store, prefix, counts, LENGTH(counts)));
    for (size_t s = 0; s < LENGTH(counts); s++) total += counts[s];
    printf("States: %zu of %zu good.\n", counts[STATE_GOOD], total);
    for (size_t s = 1; s < LENGTH(counts); s++)
        if (counts[s]) printf("  FLAGGED: %zu %s (status %zu).\n", counts[s], meanings[s], s);
    return OK;
}

static Status print_error(Store *store, const char *prefix, const char *label, const char *name,
                          const char *other, const char *note) {
    Digest digest;
    TRY(digest_dataset(store, prefix, name, other, &digest));
    printf("  %-30s %-9.1e %-9.1e %s\n", label, digest.typical, digest.worst, note);
    return OK;
}

/* If no round was kept, the improved decision is the first one, and their distance says nothing. */
static Status print_actor_error(Store *store, const char *prefix, const Problem *problem) {
    double moved = 0;
    Digest kept;
    if (!*prefix && problem->settings.policy == POLICY_EXACT) {
        printf("  %-30s none: the policy is the closed form\n", "actor");
        return OK;
    }
    if (!store_has(store, "improved")) {
        printf("  %-30s not measured, and often the largest; set improve.rounds\n", "actor");
        return OK;
    }
    TRY(digest_dataset(store, "improved/", "rounds/kept", NULL, &kept));
    if (!*prefix && kept.total > 0)
        return print_error(store, "", "actor", "decoded/weights", "improved/decoded/weights",
                           "distance from the improved decision");
    TRY(store_get_number(store, "improved", "actor_error", &moved));
    printf("  %-30s %-19.1e the last round's move\n", "actor", moved);
    return OK;
}

Status print_errors(Store *store, const char *prefix, const Problem *problem) {
    bool reads_wealth = !*prefix && problem->actor.reads_wealth;
    printf("\nErrors in a state's weights      typical   worst     (each state's largest; no one "
           "is the total)\n");
    TRY(print_error(store, prefix, "sampling", "decoded/weights_se", NULL, "standard error"));
    if (problem->settings.harvest.extrapolate)
        TRY(print_error(store, prefix, "time step", "decoded/time_step_error", NULL,
                        "the correction made; what remains is less"));
    else
        printf("  %-30s not measured; set harvest.extrapolate\n", "time step");
    TRY(print_actor_error(store, prefix, problem));
    TRY(print_error(store, prefix, "effect of the shift", "decoded/shift_effect", NULL,
                    reads_wealth ? "this actor reads wealth, and that part is actor error" : ""));
    if (!store_has(store, "closed_form")) return OK;
    return print_error(store, prefix, "distance from the closed form", "decoded/weights",
                       "closed_form/weights",
                       problem->costs.holdings ? "which ignores trading costs" : "");
}

static Status print_mean(Store *store, const char *group, const char *name) {
    SCRATCH(scratch);
    char *path = NULL;
    Digest digest = {.mean = NAN};
    TRY(arena_format(&scratch, &path, "%s/%s", group, name));
    if (store_has(store, path)) TRY(digest_dataset(store, "", path, NULL, &digest));
    if (store_has_attribute(store, group, name))
        TRY(store_get_number(store, group, name, &digest.mean));
    if (isnan(digest.mean))
        printf(" %12s", "-");
    else
        printf(" %12.2e", digest.mean);
    return OK;
}

Status print_actions(Store *store, const char *prefix) {
    static const char *const groups[] = {"reference", "barrier", "qp", "decoded"};
    static const char *const columns[] = {"kkt_residual",        "hamiltonian_gain",
                                          "hamiltonian_gap",     "holdout_gain",
                                          "negative_gain_share", "closed_form_rmse"};
    SCRATCH(scratch);
    printf("\nMeans        KKT residual         gain    gap to QP holdout gain share losing  RMSE, "
           "exact\n");
    for (size_t g = 0; g < LENGTH(groups); g++) {
        char *group = NULL;
        TRY(arena_format(&scratch, &group, "%s%s", prefix, groups[g]));
        if (!store_has(store, group)) continue;
        printf("  %-10s", g == 0 ? "policy" : groups[g]);
        for (size_t c = 0; c < LENGTH(columns); c++) TRY(print_mean(store, group, columns[c]));
        printf("\n");
    }
    return OK;
}

/* Spoils the weights. */
static void print_holdings(const Market *market, double *weights) {
    for (size_t shown = 0; shown < SHOWN_HOLDINGS; shown++) {
        size_t largest = 0;
        for (size_t i = 0; i < market->assets; i++)
            largest = fabs(weights[i]) > fabs(weights[largest]) ? i : largest;
        if (!(fabs(weights[largest]) > 0)) break;
        printf("%s%.24s %.2f%%", shown ? ", " : "  ", market->asset_names[largest],
               100 * weights[largest]);
        weights[largest] = 0;
    }
    printf("\n");
}

Status print_first_states(Store *store, const char *prefix, const Problem *problem) {
    SCRATCH(scratch);
    size_t n = problem->market.assets;
    char *weights_name = NULL, *rate_name = NULL;
    double *weights = NULL;
    TRY(NEW(&scratch, weights, n));
    TRY(arena_format(&scratch, &weights_name, "%sdecoded/weights", prefix));
    TRY(arena_format(&scratch, &rate_name, "%sdecoded/consumption_rate", prefix));
    const char *names[] = {"states/wealth", "states/horizon", rate_name};
    TRY(store_check_rows(store, weights_name, problem->settings.states, n));
    printf("\nState     wealth   horizon  consumes  invested  largest holdings (/%s)\n",
           weights_name);
    for (size_t s = 0; s < size_min(SHOWN_STATES, problem->settings.states); s++) {
        double values[LENGTH(names)], invested = 0;
        for (size_t i = 0; i < LENGTH(names); i++) {
            TRY(store_check_rows(store, names[i], problem->settings.states, 1));
            TRY(store_read_rows(store, names[i], s, 1, &values[i]));
        }
        TRY(store_read_rows(store, weights_name, s, 1, weights));
        for (size_t i = 0; i < n; i++) invested += weights[i];
        printf("%5zu %10.4g %9.4g %8.2f%% %8.2f%%", s, values[0], values[1], 100 * values[2],
               100 * invested);
        print_holdings(&problem->market, weights);
    }
    return OK;
}
