#include "runtime/run/outcome.h"

Status run_check_format(Store *store) {
    double version = 0;
    if (!store_has_attribute(store, "", "format_version") ||
        !store_has_attribute(store, "", "command"))
        return FAIL(BAD_INPUT, "%s is not a Costate result", store_path(store));
    TRY(store_get_number(store, "", "format_version", &version));
    if (version == RESULT_FORMAT) return OK;
    return FAIL(BAD_INPUT,
                "%s has format_version %g, and this Costate reads only %d; use a newer Costate",
                store_path(store), version, RESULT_FORMAT);
}

Status run_check_finished(Store *store) {
    double complete = 1;
    if (store_has_attribute(store, "", "complete"))
        TRY(store_get_number(store, "", "complete", &complete));
    if (complete == 1) return OK;
    return FAIL(BAD_INPUT, "%s is unfinished; run its command again to finish it",
                store_path(store));
}
