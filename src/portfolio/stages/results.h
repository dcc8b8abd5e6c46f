/* The groups of an output file. Everything is defined when the file is made, and later only
 * overwritten. Rank 0 only. */
#pragma once

#include "portfolio/decode/row.h"
#include "portfolio/stages/solver.h"

#define IMPROVED "improved/"

enum {
    PARTS_HARVESTED = PART_SAMPLING | PART_ADJOINTS,
    PARTS_DECODED = PART_DECISION | PART_COMPARISON,
};

/* The market, and the actor unless the policy is a closed form. An untrained one stays NaN. */
Status results_define_problem(const Problem *problem, bool untrained, Store *store);

/* The per-state datasets of `parts`, the status, and the statistics of those. */
Status results_define_states(const StateRecord *row, const Plan *plan, unsigned parts,
                             const char *prefix, Store *store);

/* Writes the statistics, and says whether any state is flagged. */
Status results_close_states(Store *store, const char *prefix, bool decoded, bool *flagged);

Status results_define_training(const Problem *problem, Store *store);
Status results_write_training(const Solver *solver, Store *store);
Status results_define_improvement(const Solver *solver, Store *store);
Status results_write_improvement(const Solver *solver, Store *store);

/* The stream that writes `parts` of each state's record, and reads `input_parts` of it. */
Status results_stream(Arena *arena, const StateRecord *row, unsigned input_parts, unsigned parts,
                      const char *prefix, Stream *stream);
