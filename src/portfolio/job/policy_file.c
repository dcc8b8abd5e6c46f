/* What actors and critics in files have in common: which to take, and the order of their names. */
#include "portfolio/job/policy_file.h"

#include <string.h>

#include "portfolio/job/parts.h"

bool policy_improved_by_critic(Store *store) {
    return store_has(store, "improved") && !store_has(store, "improved/actor");
}

Status policy_best_group(Arena *arena, Store *store, const char **group) {
    char *deployed = "";
    double refitted = store_has(store, "improved/actor");
    if (store_has_attribute(store, "certificate", "deployed"))
        TRY(store_get_text(store, arena, "certificate", "deployed", &deployed));
    if (store_has_attribute(store, "improved", "has_actor"))
        TRY(store_get_number(store, "improved", "has_actor", &refitted));
    const char *own = store_has(store, FROZEN_CRITIC) ? FROZEN_CRITIC : "actor";
    bool has_own = store_has(store, own), improved = policy_improved_by_critic(store);
    if (*deployed)
        *group = deployed;
    else if (refitted == 1)
        *group = "improved/actor";
    else if (store_has(store, "critic") && (improved || !has_own))
        *group = "critic";
    else if (improved || (store_has(store, "states") && !has_own))
        *group = CLOSED_FORM_POLICY;
    else
        *group = own;
    return OK;
}

Status labels_match_stored(Arena *arena, Store *store, const char *group, Labels labels,
                           size_t **source) {
    const char *name = NAME("%s/%s", group, labels.noun);
    char **names = NULL;
    TRY(NEW(arena, *source, labels.count));
    for (size_t i = 0; i < labels.count; i++) (*source)[i] = i;
    if (!labels.count || !store_has(store, name)) return OK;
    TRY(store_read_labels(store, arena, name, labels.count, &names));
    TRY_IN(table_match_labels(names, labels.count, labels.names, labels.count, labels.noun, 0,
                              *source),
           "%s: the actor's %s names are not the job's", store_path(store), labels.noun);
    return OK;
}

Status reorder(void *data, size_t rows, size_t stride, size_t item, const size_t *source,
               size_t count) {
    SCRATCH(scratch);
    char *copy = NULL;
    TRY(NEW(&scratch, copy, count * item));
    for (char *row = data; rows > 0; rows--, row += stride) {
        memcpy(copy, row, count * item);
        for (size_t i = 0; i < count; i++) memcpy(row + i * item, copy + source[i] * item, item);
    }
    return OK;
}
