/* What the stages share. Private to this folder. */
#pragma once

#include "core/name.h"
#include "portfolio/stages/stages.h"

#define IMPROVED "improved/"

enum {
    PARTS_HARVESTED = PART_SAMPLING | PART_ADJOINTS,
    PARTS_DECODED = PART_DECISION | PART_COMPARISON,
};

/* results.c, on rank 0: everything is defined when the file is made, and later only overwritten.
 * `prefix` is "" for the first policy's states, and IMPROVED for the improved actor's. */

/* The per-state datasets of `parts`, the status, and the statistics of those. */
Status results_define_states(const Session *session, unsigned parts, const char *prefix);

/* Writes the statistics, and says whether any state is flagged. */
Status results_close_states(Store *store, const char *prefix, bool decoded, bool *flagged);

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

/* summary.c */
Status summarise_decisions(Session *session, const char *prefix);
Status summarise_first_states(Session *session);

/* improve.c */
bool improvement_wanted(const Session *session);

/* cost_estimate.c: the seconds of one step of one path, of one decision, and of a whole state. */
double cost_step(const Policy *policy, bool differentiated);
double cost_decode(const Policy *policy);
double cost_state(const Policy *policy, const HarvestSettings *harvest);

/* The memory of one step of a block of paths. */
double cost_step_bytes(const Solver *solver);
