/* What the stages share. Private to this folder. */
#pragma once

#include "core/name.h"
#include "portfolio/stages/stages.h"

#define IMPROVED "improved/"
#define TODAY "today/"
#define CHECKPOINT_GROUP "training/epoch_%zu/%s"

enum {
    PARTS_HARVESTED = PART_SAMPLING | PART_ADJOINTS,
    PARTS_DECODED = PART_DECISION | PART_COMPARISON,
    PARTS_UNDER_CRITIC = PART_SAMPLING | PARTS_DECODED, /* of /improved and /today */
};

/* family.c. Whether the command decodes states to a tolerance, which an experiment does not. */
bool solver_decides(const Solver *solver);
Status solver_add_myopic(Arena *arena, Solver *solver);
bool state_is_today(const Problem *problem, const double *state);

/* results.c, on rank 0: everything is defined when the file is made, and later only overwritten.
 * `prefix` is "" for the first policy's states, and IMPROVED or TODAY for those under
 * the critic. */

static inline const char *results_best_prefix(Store *store) {
    return store_has(store, "improved") ? IMPROVED : "";
}

/* The plan of that harvest, and the layout of its records. */
Plan results_lay_out(const Solver *solver, const char *prefix, StateRecord *row);

/* The per-state datasets of `parts`, the status, and the statistics of those. */
Status results_define_states(const Session *session, unsigned parts, const char *prefix);

/* Writes the statistics of each action. */
Status results_score_actions(Store *store, const char *prefix);

/* Writes the statistics, and flags the run if a state is flagged. A chosen policy's own miss of the
 * tolerance is no fault of a run that goes on to improve on it. */
Status results_close_states(Session *session, const char *prefix, bool decoded);

/* The stream that writes `parts` of each state's record, and reads `input_parts` of it. */
Status results_stream(Arena *arena, const StateRecord *row, unsigned input_parts, unsigned parts,
                      const char *prefix, Stream *stream);

/* digest.c. Rows that hold NaN are left out. A row's size is its largest magnitude. */
typedef struct {
    size_t rows;
    double total, mean, rms; /* over every entry */
    double typical, worst;   /* the RMS and the greatest of the rows' sizes */
} Digest;

/* Of `name`, less `other` unless that is null. Both take `prefix` before them. */
Status digest_dataset(Store *store, const char *prefix, const char *name, const char *other,
                      Digest *digest);

/* Calls `visit` on each row of `name`, beside that of `other` or null. */
typedef void RowVisitor(void *context, const double *row, const double *other, size_t width);
Status digest_visit(Store *store, const char *prefix, const char *name, const char *other,
                    RowVisitor *visit, void *context);

/* counts[s] is the number of states with status s; the last, of those with any other. */
Status digest_statuses(Store *store, const char *prefix, size_t *counts, size_t length);

/* headline.c */
Status summarise_today(Session *session);

/* certificate_summary.c. The rows of /certificate are in this order, but that the first is the
 * deployed policy's. */
enum { ENTRANT_CRITIC, ENTRANT_MYOPIC, ENTRANT_ACTOR, ENTRANTS };

Status summarise_certificate(Session *session);
Status detail_certificate(Session *session);

/* details.c */
Status detail_decisions(Session *session, const char *prefix);
Status detail_first_states(Session *session);

/* training.c: the loss by epoch and the attributes of /training. The second
 * fails if training diverged, once the last good network is safely in `group`. */
Status training_define(Store *store, const TrainSettings *train);
Status training_write(const Session *session, const char *stage, const TrainSettings *train,
                      const FitResult *fit, const char *group, Net net);
Status training_check(const TrainSettings *train, const FitResult *fit);

/* cost_pilot.c: fills solver->pilot. */
Status cost_run_pilot(Solver *solver);

/* cost_estimate.c: the seconds of one step of one path. */
double cost_step(const Solver *solver, const Policy *policy, bool differentiated);

/* Add a harvest, and a round of the critic's training, to the session's cost. */
void cost_add_states(Session *session, const char *stage, const Policy *policy,
                     const HarvestSettings *harvest, size_t states);
void cost_add_training(Session *session, const TrainSettings *settings, size_t round);

/* How many rounds are likely to follow the critic's first. */
size_t cost_typical_rounds(const Solver *solver);

/* The memory of one step of a block of paths. */
double cost_step_bytes(const Solver *solver);

/* The memory of the tableaux of the critic's QP. */
double cost_faces_bytes(const Solver *solver);
