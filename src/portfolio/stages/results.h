/* The groups of an output file. Everything is defined when the file is made, and later only
 * overwritten. Rank 0 only. */
#pragma once

#include "portfolio/decode/row.h"
#include "portfolio/stages/stages.h"

#define IMPROVED "improved/"

enum {
    PARTS_HARVESTED = PART_SAMPLING | PART_ADJOINTS,
    PARTS_DECODED = PART_DECISION | PART_COMPARISON,
};

typedef struct {
    char text[80];
} DatasetName;

/* As "improved/decoded/weights". `member` may be empty. */
DatasetName joined(const char *prefix, const char *group, const char *member);

/* The per-state datasets of `parts`, the status, and the statistics of those. */
Status results_define_states(const StateRecord *row, const Plan *plan, unsigned parts,
                             const char *prefix, Store *store);

/* Writes the statistics, and says whether any state is flagged. */
Status results_close_states(Store *store, const char *prefix, bool decoded, bool *flagged);

/* The stream that writes `parts` of each state's record, and reads `input_parts` of it. */
Status results_stream(Arena *arena, const StateRecord *row, unsigned input_parts, unsigned parts,
                      const char *prefix, Stream *stream);
