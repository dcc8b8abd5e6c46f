/* The diffusion family, whose context is the DiffusionPlan. family.c has the order of its stages.
 */
#pragma once

#include "diffusion/job/plan.h"
#include "runtime/driver.h"

extern const Family DIFFUSION_FAMILY;
extern const Stage MATCHING_STAGE, SAMPLE_STAGE, QUERY_STAGE;

/* Adds the time of this many path steps to the cost, by timing one block on this processor. */
Status diffusion_add_cost(Session *session, double path_steps);

/* What the harvest of a result came to. */
typedef struct {
    double states, with_failures, heavy_tailed, path_steps;
} QueryCount;

Status diffusion_count_queries(Store *store, QueryCount *count);

/* OK, or FLAGGED with the reason, from a result whose stages are all written. */
Status diffusion_verdict(Store *store);

/* summary.c: lines of a summary from the attributes of a group, or a table from datasets. */
typedef struct {
    const char *heading, *name;
} Caption;

Status print_text(FILE *out, Store *store, const char *group, Caption entry);
Status print_figures(FILE *out, Store *store, const char *group, const Caption *entries,
                     size_t count);
Status print_table(FILE *out, Store *store, const char *noun, const Caption *columns, size_t count);
