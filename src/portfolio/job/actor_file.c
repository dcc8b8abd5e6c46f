/* Beside the network, an actor's group holds its mandate (as under /constraints), the labels
 * `asset` and `factor`, and wealth_scaling, factor_scaling and horizon_scaling. A "plain" actor,
 * one without a format_version, has none of these. */
#include <string.h>

#include "portfolio/job/parts.h"
#include "portfolio/job/policy_file.h"

enum { ACTOR_FORMAT = 1, SCALING_PARTS = 4 };

static const char *const CHARTS[] = {CHART_NAMES};

static Status define_scaling(Store *store, const char *group, size_t factors, const Actor *actor) {
    static char *const parts[SCALING_PARTS] = {"low", "high", "centre", "scale"};
    double rows[LENGTH(actor->input)][SCALING_PARTS];
    memcpy(rows, actor->input, sizeof(rows));
    size_t first = actor->reads_wealth;
    TRY(store_axis(store, "scaling", SCALING_PARTS, parts));
    if (first) TRY(store_put(store, NAME("%s/wealth_scaling", group), "scaling", rows[0]));
    TRY(store_put(store, NAME("%s/factor_scaling", group), "factor,scaling", rows[first]));
    return store_put(store, NAME("%s/horizon_scaling", group), "scaling", rows[first + factors]);
}

Status actor_define(Store *store, const char *group, const Problem *problem, const Actor *actor) {
    const Investor *investor = &problem->investor;
    TRY(net_define(store, group, &actor->net));
    TRY(mandate_write(store, group, &problem->mandate));
    TRY(define_scaling(store, group, problem->market.factors, actor));
    if (actor->centre) TRY(store_put(store, NAME("%s/centre", group), "asset", actor->centre));
    TRY(store_set_integer(store, group, "format_version", ACTOR_FORMAT));
    TRY(store_set_text(store, group, "chart", CHARTS[actor->chart]));
    TRY(store_set_number(store, group, "horizon", actor->horizon));
    if (!investor->consumes) return OK;
    return store_set_numbers(store, group, "consumption_rates", 2,
                             (double[]){investor->min_rate, investor->max_rate});
}

typedef struct {
    Arena *scratch;
    Store *store;
    const char *group;
    const Problem *problem;
    bool plain;
    size_t *asset_source, *factor_source; /* where each of the job's names stands in the file */
} ActorReader;

#define REFUSE(reader, ...)                                                                        \
    (error_set(__VA_ARGS__), error_prefix("%s", store_path((reader)->store)), BAD_INPUT)

static Status read_version(ActorReader *reader) {
    double version = 0;
    reader->plain = !store_has_attribute(reader->store, reader->group, "format_version");
    if (reader->plain) return OK;
    TRY(store_get_number(reader->store, reader->group, "format_version", &version));
    if (version == ACTOR_FORMAT) return OK;
    return REFUSE(
        reader,
        "the actor has format_version %g, and this Costate reads only %d; use a newer Costate",
        version, ACTOR_FORMAT);
}

static Status read_attributes(const ActorReader *reader, Actor *actor) {
    char *chart = NULL;
    actor->reads_wealth =
        reader->plain || store_has(reader->store, NAME("%s/wealth_scaling", reader->group));
    TRY(store_get_number(reader->store, reader->group, "horizon", &actor->horizon));
    if (!(actor->horizon > 0 && isfinite(actor->horizon)))
        return REFUSE(reader, "the actor's horizon must be above 0, not %g", actor->horizon);
    TRY(store_get_text(reader->store, reader->scratch, reader->group, "chart", &chart));
    for (size_t i = 0; i < LENGTH(CHARTS); i++)
        if (strcmp(chart, CHARTS[i]) == 0) return actor->chart = (ChartKind)i, OK;
    return REFUSE(reader, "the actor's chart '%.40s' is not identity, softplus, softmax or radial",
                  chart);
}

static Status check_consumption(const ActorReader *reader) {
    const Investor *investor = &reader->problem->investor;
    double rates[2] = {0};
    bool consumes = store_has_attribute(reader->store, reader->group, "consumption_rates");
    if (reader->plain) return OK;
    if (consumes != investor->consumes)
        return REFUSE(reader, "the actor was made %s consumption, unlike this job",
                      consumes ? "with" : "without");
    if (consumes)
        TRY(store_get_numbers(reader->store, reader->group, "consumption_rates", 2, rates));
    if (rates[0] == investor->min_rate && rates[1] == investor->max_rate) return OK;
    return REFUSE(reader, "the actor was made for consumption rates of %g to %g, not %g to %g",
                  rates[0], rates[1], investor->min_rate, investor->max_rate);
}

static Status reorder_net(const ActorReader *reader, Actor *actor) {
    const Net *net = &actor->net;
    size_t n = reader->problem->market.assets, k = reader->problem->market.factors;
    size_t last = net->layers - 1, size = sizeof(float);
    float *weights = net->parameters + net_offset(net, last);
    float *biases = weights + net->width[last] * net_outputs(net);
    TRY(reorder(weights, 1, 0, net->width[last] * size, reader->asset_source, n));
    TRY(reorder(biases, 1, 0, size, reader->asset_source, n));
    TRY(reorder(net->parameters + actor->reads_wealth, net->width[1], net->width[0] * size, size,
                reader->factor_source, k));
    return reorder(actor->input + actor->reads_wealth, 1, 0, sizeof(InputScaling),
                   reader->factor_source, k);
}

static Status read_scaling_rows(const ActorReader *reader, const char *member, size_t count,
                                InputScaling *inputs) {
    double rows[MAX_FACTORS][SCALING_PARTS];
    TRY(store_read(reader->store, NAME("%s/%s", reader->group, member), count * SCALING_PARTS,
                   (double *)rows));
    memcpy(inputs, rows, count * sizeof(InputScaling));
    for (const InputScaling *input = inputs; input < inputs + count; input++)
        if (!(input->low <= input->high) || !isfinite(input->centre) || !isfinite(input->scale))
            return REFUSE(reader, "the actor's %s holds NaN or an empty range", member);
    return OK;
}

static Status read_scaling(const ActorReader *reader, Actor *actor) {
    size_t first = actor->reads_wealth, k = reader->problem->market.factors;
    for (size_t i = 0; i <= first + k; i++)
        actor->input[i] = (InputScaling){-INFINITY, INFINITY, 0, 1};
    if (reader->plain) return OK;
    if (first) TRY(read_scaling_rows(reader, "wealth_scaling", 1, actor->input));
    TRY(read_scaling_rows(reader, "factor_scaling", k, actor->input + first));
    return read_scaling_rows(reader, "horizon_scaling", 1, actor->input + first + k);
}

static Status check_chart(const ActorReader *reader, const Actor *actor) {
    Mandate own;
    size_t n = reader->problem->market.assets, size = sizeof(double);
    if (!reader->plain) {
        TRY(mandate_read(reader->scratch, reader->store, reader->group, n, &own));
        TRY(reorder(own.lower, 1, 0, size, reader->asset_source, n));
        TRY(reorder(own.upper, 1, 0, size, reader->asset_source, n));
        TRY(reorder(own.matrix, own.rows, n * size, size, reader->asset_source, n));
    }
    TRY_IN(actor_check_chart(actor, reader->plain ? NULL : &own, &reader->problem->mandate), "%s",
           store_path(reader->store));
    return OK;
}

static Status read_centre(Arena *arena, const ActorReader *reader, Actor *actor) {
    const Mandate *mandate = &reader->problem->mandate;
    size_t n = mandate->assets;
    const char *name = NAME("%s/centre", reader->group);
    if (actor->chart != CHART_RADIAL || !store_has(reader->store, name)) return OK;
    TRY(NEW(arena, actor->centre, n));
    TRY(store_read(reader->store, name, n, actor->centre));
    TRY(reorder(actor->centre, 1, 0, sizeof(double), reader->asset_source, n));
    for (size_t i = 0; i < n; i++)
        if (!(actor->centre[i] >= mandate->lower[i] - 1e-9 &&
              actor->centre[i] <= mandate->upper[i] + 1e-9))
            return REFUSE(reader, "the centre of the actor's chart lies outside its bounds");
    return OK;
}

Status actor_read(Arena *arena, Store *store, const char *group, const Problem *problem,
                  Actor *actor) {
    SCRATCH(scratch);
    ActorReader reader = {.scratch = &scratch, .store = store, .group = group, .problem = problem};
    *actor = (Actor){0};
    if (!store_has(store, group))
        return REFUSE(&reader, "there is no actor in the file: it has no group /%s", group);
    TRY(read_version(&reader));
    TRY(net_read(arena, store, group, &actor->net));
    TRY(read_attributes(&reader, actor));
    TRY(check_consumption(&reader));
    TRY_IN(actor_check_sizes(actor, problem), "%s", store_path(store));
    TRY(labels_match_stored(&scratch, store, group, asset_labels(&problem->market),
                            &reader.asset_source));
    TRY(labels_match_stored(&scratch, store, group, factor_labels(&problem->market),
                            &reader.factor_source));
    TRY(check_chart(&reader, actor));
    TRY(read_centre(arena, &reader, actor));
    TRY(read_scaling(&reader, actor));
    return reorder_net(&reader, actor);
}
