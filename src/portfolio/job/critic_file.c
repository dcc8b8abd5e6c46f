/* Beside the network, a critic's group holds its scales, and under "earlier" a second network. */
#include <string.h>

#include "portfolio/job/parts.h"
#include "portfolio/job/policy_file.h"
#include "portfolio/policy/critic.h"

enum { CRITIC_FORMAT = 1, TIME_SCALES = sizeof(TimeScales) / sizeof(double) };

bool critic_is_stored(Store *store, const char *group) {
    return store_has(store, NAME("%s/reach", group));
}

Status critic_define(Store *store, const char *group, const Critic *critic, const Critic *earlier) {
    const TimeScales *scales = &critic->scales;
    TRY(net_define(store, group, &critic->net));
    if (earlier) TRY(net_define(store, NAME("%s/earlier", group), &earlier->net));
    TRY(store_put(store, NAME("%s/centre", group), "factor", critic->centre));
    TRY(store_put(store, NAME("%s/reach", group), "factor", critic->reach));
    TRY(store_put(store, NAME("%s/unit", group), "costate", critic->unit));
    TRY(store_set_integer(store, group, "format_version", CRITIC_FORMAT));
    TRY(store_set_number(store, group, "horizon", critic->horizon));
    TRY(store_set_number(store, group, "growth", critic->growth));
    if (critic->wealth[0] > 0)
        TRY(store_set_numbers(store, group, "wealth_ranges", LENGTH(critic->wealth),
                              critic->wealth));
    return store_set_numbers(store, group, "time_scales", TIME_SCALES,
                             (double[]){scales->start, scales->end, scales->middle});
}

Status critic_write(Store *store, const char *group, const Critic *critic, const Critic *earlier) {
    TRY(net_write(store, group, &critic->net));
    return earlier ? net_write(store, NAME("%s/earlier", group), &earlier->net) : OK;
}

static bool all_positive(const double *values, size_t count) {
    for (size_t i = 0; i < count; i++)
        if (!(values[i] > 0 && isfinite(values[i]))) return false;
    return true;
}

static Status read_scales(Store *store, const char *group, size_t factors, Critic *critic) {
    double version = 0, times[TIME_SCALES], sum = 0;
    TRY(store_get_number(store, group, "format_version", &version));
    if (version != CRITIC_FORMAT)
        return FAIL(BAD_INPUT,
                    "%s: the critic has format_version %g, and this Costate reads only %d; use a "
                    "newer Costate",
                    store_path(store), version, CRITIC_FORMAT);
    TRY(store_read(store, NAME("%s/centre", group), factors, critic->centre));
    TRY(store_read(store, NAME("%s/reach", group), factors, critic->reach));
    TRY(store_read(store, NAME("%s/unit", group), 1 + factors, critic->unit));
    TRY(store_get_number(store, group, "horizon", &critic->horizon));
    TRY(store_get_number(store, group, "growth", &critic->growth));
    TRY(store_get_numbers(store, group, "time_scales", TIME_SCALES, times));
    critic->scales = (TimeScales){times[0], times[1], times[2]};
    for (size_t j = 0; j < factors; j++) sum += critic->centre[j];
    if (isfinite(sum + critic->growth) && all_positive(&critic->horizon, 1) &&
        all_positive(times, TIME_SCALES) && all_positive(critic->reach, factors) &&
        all_positive(critic->unit, 1 + factors))
        return OK;
    return FAIL(BAD_INPUT,
                "%s: the critic's scales must be finite, and but for its centre and growth above 0",
                store_path(store));
}

static Status read_net(Arena *arena, Store *store, const char *group, const Problem *problem,
                       Net *net) {
    size_t factors = problem->market.factors;
    TRY(net_read(arena, store, group, net));
    if (net->width[0] == critic_inputs(problem) && net_outputs(net) == critic_outputs(problem))
        return OK;
    if (problem->formulas)
        return FAIL(BAD_INPUT,
                    "%s: the critic was trained for other factors, jumps or utility; train one for "
                    "this job",
                    store_path(store));
    return FAIL(BAD_INPUT,
                "%s: the critic has %zu outputs, but a market of %zu factors needs %zu; train one "
                "for this market",
                store_path(store), net_outputs(net), factors, 1 + factors);
}

static Status reorder_factors(const size_t *source, size_t count, Critic *critic) {
    const Net *net = &critic->net;
    size_t last = net->layers - 1, row = net->width[last], size = sizeof(float);
    float *weights = net->parameters + net_offset(net, last);
    double *scales[] = {critic->centre, critic->reach, critic->unit + 1};
    for (size_t i = 0; i < LENGTH(scales); i++)
        TRY(reorder(scales[i], 1, 0, sizeof(double), source, count));
    TRY(reorder(net->parameters, net->width[1], net->width[0] * size, size, source, count));
    TRY(reorder(weights + row, 1, 0, row * size, source, count));
    return reorder(weights + row * net_outputs(net) + 1, 1, 0, size, source, count);
}

/* A critic reads no asset, but one that was trained for other assets is surely a mistake. */
Status critic_read(Arena *arena, Store *store, const char *group, const Problem *problem,
                   Critic *critic, Critic *earlier) {
    SCRATCH(scratch);
    size_t k = problem->market.factors, *source = NULL;
    *critic = (Critic){0};
    if (store_has_attribute(store, group, "wealth_ranges"))
        TRY(store_get_numbers(store, group, "wealth_ranges", LENGTH(critic->wealth),
                              critic->wealth));
    if (all_positive(critic->wealth, LENGTH(critic->wealth)) == !problem->formulas)
        return FAIL(BAD_INPUT,
                    "%s: the critic was trained for a job %s formulas; train one for this job",
                    store_path(store), problem->formulas ? "without" : "with");
    TRY(read_net(arena, store, group, problem, &critic->net));
    TRY(read_scales(store, group, k, critic));
    TRY(labels_match_stored(&scratch, store, "market", asset_labels(&problem->market), &source));
    TRY(labels_match_stored(&scratch, store, group, factor_labels(&problem->market), &source));
    TRY(reorder_factors(source, k, critic));
    if (!earlier) return OK;
    *earlier = *critic;
    TRY(read_net(arena, store, NAME("%s/earlier", group), problem, &earlier->net));
    if (memcmp(earlier->net.width, critic->net.width, sizeof(critic->net.width)) == 0 &&
        earlier->net.activation == critic->net.activation)
        return OK;
    return FAIL(BAD_INPUT, "%s: the critic's earlier network has another shape", store_path(store));
}
