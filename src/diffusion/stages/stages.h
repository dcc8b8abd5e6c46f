/* The diffusion family, whose context is the DiffusionPlan. family.c orders its stages. */
#pragma once

#include "diffusion/job/plan.h"
#include "runtime/driver.h"

extern const Family DIFFUSION_FAMILY;
extern const Stage PRIOR_STAGE, MATCHING_STAGE, SAMPLE_STAGE, QUERY_STAGE;

/* Adds the time of this many path steps to the cost, by timing one block on this processor. */
Status diffusion_add_cost(Session *session, const char *stage, Steerer steerer, double path_steps,
                          size_t ranks);

/* summary.c: lines of a summary from the attributes of a group, or a table from datasets. */
typedef struct {
    const char *heading, *name;
} Caption;

Status summary_add_text(FILE *out, Store *store, const char *group, Caption entry);
Status summary_add_figures(FILE *out, Store *store, const char *group, const Caption *entries,
                           size_t count);
Status summary_add_table(FILE *out, Store *store, Caption rows, const Caption *columns,
                         size_t count);
