#include "portfolio/stages/answer.h"

#include <math.h>

#include "portfolio/stages/parts.h"

static Status read_first_row(Store *store, const char *prefix, const char *member, size_t width,
                             double *values) {
    const char *name = NAME("%s%s", prefix, member);
    Shape shape;
    for (size_t i = 0; i < width; i++) values[i] = NAN;
    if (!width || !store_has(store, name)) return OK;
    TRY(store_shape(store, name, &shape));
    if (!shape.rank) return store_read(store, name, width, values);
    TRY(store_check_rows(store, name, shape.extent[0], width));
    return store_read_rows(store, name, 0, 1, values);
}

static Status read_weights(Arena *arena, Store *store, Answer *answer) {
    const struct {
        const char *name;
        double **values;
    } arrays[] = {{"decoded/weights", &answer->weights},
                  {"decoded/myopic_weights", &answer->myopic},
                  {"decoded/unshifted_weights", &answer->unshifted},
                  {"decoded/weights_se", &answer->weights_se},
                  {"decoded/bound_prices", &answer->bound_prices},
                  {"decoded/orders", &answer->orders},
                  {"closed_form/weights", &answer->closed_form}};
    for (size_t a = 0; a < LENGTH(arrays); a++) {
        double **values = arrays[a].values;
        bool optional = values == &answer->orders || values == &answer->closed_form;
        if (optional && !store_has(store, NAME("%s%s", answer->prefix, arrays[a].name))) continue;
        TRY(NEW(arena, *values, answer->assets));
        TRY(read_first_row(store, answer->prefix, arrays[a].name, answer->assets, *values));
    }
    return OK;
}

static Status read_figures(Store *store, Answer *answer) {
    const char *own = answer->prefix, *place = store_has(store, "today") ? TODAY : "";
    const struct {
        const char *prefix, *name;
        size_t width;
        double *values;
    } figures[] = {{place, "states/wealth", 1, answer->state + STATE_WEALTH},
                   {place, "states/horizon", 1, answer->state + STATE_HORIZON},
                   {place, "states/factors", answer->factors, answer->state + STATE_FACTORS},
                   {own, "states/status", 1, &answer->status},
                   {own, "decoded/consumption_rate", 1, &answer->consumption_rate},
                   {own, "decoded/weights_error", 1, answer->error + DECIDED_WEIGHTS},
                   {own, "decoded/consumption_error", 1, answer->error + DECIDED_CONSUMPTION},
                   {own, "decoded/weights_error_parts", CAUSES, answer->error_parts},
                   {"certificate/", "gap", 1, &answer->gap},
                   {"certificate/", "gain", 1, &answer->gain},
                   {"certificate/", "gain_se", 1, &answer->gain_se}};
    for (size_t f = 0; f < LENGTH(figures); f++)
        TRY(read_first_row(store, figures[f].prefix, figures[f].name, figures[f].width,
                           figures[f].values));
    return OK;
}

Status answer_read(Arena *arena, Store *store, Answer *answer) {
    Shape assets, factors;
    TRY(store_shape(store, "market/excess_return", &assets));
    TRY(store_shape(store, "market/mean_reversion", &factors));
    *answer = (Answer){.prefix = store_has(store, "today") ? TODAY : results_best_prefix(store),
                       .assets = assets.count,
                       .factors = size_min(factors.count, MAX_FACTORS)};
    TRY(store_read_labels(store, arena, "market/asset", answer->assets, &answer->asset_names));
    TRY(read_weights(arena, store, answer));
    return read_figures(store, answer);
}

static double size_of(const Answer *answer, size_t asset) {
    return fmax(fabs(answer->weights[asset]), answer->orders ? fabs(answer->orders[asset]) : 0);
}

/* Of equal weights, as at a common cap, the one that presses harder on its bound is larger. */
static bool is_larger(const Answer *answer, size_t a, size_t b) {
    return size_of(answer, a) != size_of(answer, b)
               ? size_of(answer, a) > size_of(answer, b)
               : answer->bound_prices[a] > answer->bound_prices[b];
}

/* Insertion into a short list. */
size_t answer_largest(const Answer *answer, size_t most, size_t *largest) {
    size_t count = 0;
    for (size_t i = 0; i < answer->assets; i++) {
        if (answer->assets > most && !(size_of(answer, i) > 0)) continue;
        size_t place = count;
        for (; place && is_larger(answer, i, largest[place - 1]); place--)
            if (place < most) largest[place] = largest[place - 1];
        if (place < most) largest[place] = i;
        count = size_min(count + 1, most);
    }
    return count;
}
