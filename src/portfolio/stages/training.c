/* The group /training of a result, for an actor or a critic. */
#include <math.h>

#include "io/net_file.h"
#include "portfolio/stages/parts.h"

Status training_define(Store *store, const TrainSettings *train) {
    TRY(store_axis(store, "epoch", train->epochs, NULL));
    TRY(store_define(store, "training/loss", STORE_FLOAT64, "epoch"));
    TRY(store_set_integer(store, "training", "diverged", 0));
    return store_set_number(store, "training", "seconds", NAN);
}

Status training_check(const TrainSettings *train, const FitResult *fit) {
    if (fit->steps == train->epochs) return OK;
    return FAIL(
        FAILED,
        "training diverged after %zu of %zu epochs; lower policy.train.learning_rate from %g",
        fit->steps, train->epochs, train->learning_rate);
}

Status training_write(const Session *session, const char *stage, const TrainSettings *train,
                      const FitResult *fit, const char *group, Net net) {
    Store *store = session->store;
    TRY(store_set_number(store, "training", "seconds", run_stage_seconds(session->run, stage)));
    TRY(net_write(store, group, &net));
    TRY(store_write(store, "training/loss", train->epochs, fit->loss));
    for (size_t i = 0; i < train->checkpoint_count; i++) {
        net.parameters = fit->snapshots + i * net_size(&net);
        TRY(net_write(store, NAME(CHECKPOINT_GROUP, train->checkpoints[i], group), &net));
    }
    if (training_check(train, fit) == OK) return OK;
    TRY(store_sync(store));
    TRY(store_set_integer(store, "training", "diverged", 1));
    TRY(store_sync(store));
    return FAIL(FAILED, "%s. The last good %s is in the output, under /%s", error_message(), group,
                group);
}
