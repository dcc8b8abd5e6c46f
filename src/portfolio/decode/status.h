/* What became of a state. */
#pragma once

#include <stdbool.h>

typedef enum {
    STATE_GOOD,
    STATE_NON_FINITE,
    STATE_BAD_CURVATURE,
    STATE_UNSOLVED,
    STATE_HEAVY_TAILS,
    STATE_MISSED_TOLERANCE,
    STATE_STATUSES,
} StateStatus;

/* A state with weights is usable, though it may be flagged. */
static inline bool status_has_weights(double status) {
    return status == STATE_GOOD || status >= STATE_HEAVY_TAILS;
}

typedef struct {
    const char *name;    /* in a result's flag_meanings */
    const char *message; /* follows "the state" or "3 states" */
} StatusText;

static inline StatusText status_text(StateStatus status) {
    static const StatusText texts[STATE_STATUSES + 1] = {
        [STATE_GOOD] = {"good", "had no fault"},
        [STATE_NON_FINITE] =
            {"non_finite_paths",
             "had paths that turned non-finite, and no decision; the actor may run away there"},
        [STATE_BAD_CURVATURE] = {"bad_curvature",
                                 "had bad curvature (P_XX not clearly negative), and no decision"},
        [STATE_UNSOLVED] = {"unsolved_qp", "had a QP that was not solved, and no decision"},
        [STATE_HEAVY_TAILS] = {"heavy_tails", "had heavy tails: a handful of paths hold the "
                                              "variance, so do not trust the error bars"},
        [STATE_MISSED_TOLERANCE] = {"missed_tolerance",
                                    "missed the tolerance; for sampling or the time step raise "
                                    "harvest.max_paths, and for the policy improve.rounds"},
        [STATE_STATUSES] = {"unknown", "had an unknown status"}};
    return texts[status];
}
