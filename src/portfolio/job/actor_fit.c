/* Whether an actor fits a problem. */
#include "portfolio/job/parts.h"

static const char *const CHARTS[] = {CHART_NAMES};

Status actor_check_sizes(const Actor *actor, const Problem *problem) {
    const Market *market = &problem->market;
    bool cash = actor->chart == CHART_SOFTMAX, consumes = problem->investor.consumes;
    size_t inputs = actor->reads_wealth + market->factors + 1,
           outputs = market->assets + cash + consumes;
    if (actor->net.width[0] != inputs)
        return FAIL(
            BAD_INPUT,
            "the actor has %zu inputs, but this job gives it %zu: %s%zu factors and the horizon",
            actor->net.width[0], inputs, actor->reads_wealth ? "wealth, " : "", market->factors);
    if (net_outputs(&actor->net) == outputs) return OK;
    return FAIL(
        BAD_INPUT,
        "the actor has %zu outputs, but this job needs %zu: %zu assets%s and %s consumption",
        net_outputs(&actor->net), outputs, market->assets, cash ? ", cash" : "",
        consumes ? "one for" : "none for");
}

static bool same_values(const double *a, const double *b, size_t count) {
    for (size_t i = 0; i < count; i++)
        if (a[i] != b[i]) return false;
    return true;
}

static bool same_mandate(const Mandate *a, const Mandate *b) {
    size_t n = a->assets, rows = a->rows;
    return rows == b->rows && same_values(a->lower, b->lower, n) &&
           same_values(a->upper, b->upper, n) && same_values(a->matrix, b->matrix, rows * n) &&
           same_values(a->row_lower, b->row_lower, rows) &&
           same_values(a->row_upper, b->row_upper, rows);
}

/* Any chart but the radial one maps onto the convex hull of the points `least` e_i and `most` e_i,
 * so a linear limit holds everywhere if it holds at those. */
static bool holds_corners(double coefficient, double least, double most, double lower,
                          double upper) {
    double a = coefficient == 0 ? 0 : coefficient * least,
           b = coefficient == 0 ? 0 : coefficient * most;
    return fmin(a, b) >= lower && fmax(a, b) <= upper;
}

static Status check_image(ChartKind chart, double least, double most, const Mandate *mandate) {
    const char *remedy = "train an actor under these constraints";
    size_t n = mandate->assets;
    for (size_t i = 0; i < n; i++)
        if (!holds_corners(1, least, most, mandate->lower[i], mandate->upper[i]))
            return FAIL(
                BAD_INPUT,
                "the actor's %s chart can break the constraints' bounds on a weight, %g to %g; %s",
                CHARTS[chart], mandate->lower[i], mandate->upper[i], remedy);
    for (size_t r = 0; r < mandate->rows; r++)
        for (size_t i = 0; i < n; i++)
            if (!holds_corners(mandate->matrix[r * n + i], least, most, mandate->row_lower[r],
                               mandate->row_upper[r]))
                return FAIL(BAD_INPUT,
                            "the actor's %s chart can break the constraints' limit '%s'; %s",
                            CHARTS[chart], mandate->row_names[r], remedy);
    return OK;
}

static Status check_softmax(const Mandate *made_for, const Mandate *mandate) {
    double total = mandate_max_total(mandate);
    bool fits = isfinite(total) && total > 0;
    for (size_t i = 0; i < mandate->assets; i++) fits &= mandate->lower[i] >= 0;
    if (!fits)
        return FAIL(
            BAD_INPUT,
            "the actor's softmax chart needs the constraints long_only and a max_total above 0");
    if (made_for && mandate_max_total(made_for) != total)
        return FAIL(BAD_INPUT, "the actor's softmax chart was made for max_total %g, not %g",
                    mandate_max_total(made_for), total);
    return check_image(CHART_SOFTMAX, 0, total, mandate);
}

Status actor_check_chart(const Actor *actor, const Mandate *made_for, const Mandate *mandate) {
    if (actor->chart == CHART_SOFTMAX) return check_softmax(made_for, mandate);
    if (actor->chart != CHART_RADIAL)
        return check_image(actor->chart, actor->chart == CHART_IDENTITY ? -INFINITY : 0, INFINITY,
                           mandate);
    if (made_for && same_mandate(made_for, mandate)) return OK;
    return FAIL(
        BAD_INPUT,
        "the actor's radial chart was made for other constraints; train an actor under these");
}
