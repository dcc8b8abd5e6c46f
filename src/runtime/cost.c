#include "runtime/cost.h"

#include <math.h>
#include <string.h>

#include "runtime/wording.h"

enum { MOST_ADVISED_RANKS = 1 << 16 };

/* Starting MPI and opening the output, which no rank can shorten. */
static const double START_SECONDS = 0.5;

/* Twice the ranks are worth asking for if they leave this share of the time, and idle if they
 * leave more than the second. */
static const double WORTH_DOUBLING = 0.7, IDLE_DOUBLING = 0.95;

void cost_add(CostEstimate *cost, const char *stage, double core_seconds, double ranks) {
    size_t i = 0;
    while (i < cost->count && i + 1 < MOST_STAGE_COSTS && strcmp(cost->stages[i].name, stage) != 0)
        i++;
    if (i == cost->count) cost->stages[cost->count++] = (StageCost){.name = stage};
    cost->stages[i].core_seconds += core_seconds;
    cost->stages[i].serial_seconds += core_seconds / fmax(ranks, 1);
}

void cost_append(CostEstimate *cost, const CostEstimate *other) {
    for (const StageCost *stage = other->stages; stage < other->stages + other->count; stage++)
        cost_add(cost, stage->name, stage->core_seconds,
                 stage->core_seconds / stage->serial_seconds);
    cost->file_bytes += other->file_bytes;
    cost->rank_bytes = fmax(cost->rank_bytes, other->rank_bytes);
}

static double seconds_on(const CostEstimate *cost, double ranks) {
    double seconds = 0;
    for (const StageCost *stage = cost->stages; stage < cost->stages + cost->count; stage++)
        seconds += fmax(stage->core_seconds / ranks, stage->serial_seconds);
    return seconds;
}

/* Doubles the ranks while that leaves no more than `share` of the time. */
static double advise_ranks(const CostEstimate *cost, double share) {
    size_t ranks = 1;
    while (ranks < MOST_ADVISED_RANKS &&
           START_SECONDS + seconds_on(cost, 2 * (double)ranks) <=
               share * (START_SECONDS + seconds_on(cost, (double)ranks)))
        ranks *= 2;
    return (double)ranks;
}

void cost_print(const CostEstimate *cost, FILE *out) {
    double alone = seconds_on(cost, 1), suited = advise_ranks(cost, WORTH_DOUBLING);
    fprintf(out, "# The job is valid. Rough estimates (%s on one core):\n",
            duration_text(alone).text);
    fprintf(out, "# time: %.2f core-seconds\n", alone);
    for (const StageCost *stage = cost->stages; stage < cost->stages + cost->count; stage++)
        fprintf(out, "#   %-12s %9.2f, and %.2f s on any number of ranks\n", stage->name,
                stage->core_seconds, stage->serial_seconds);
    fprintf(out, "# least time: %.2f s, on any number of ranks\n", seconds_on(cost, INFINITY));
    fprintf(out, "# ranks: %.0f, for about %s\n", suited,
            duration_text(START_SECONDS + seconds_on(cost, suited)).text);
    fprintf(out, "# most ranks: %.0f; more would idle\n", advise_ranks(cost, IDLE_DOUBLING));
    fprintf(out, "# memory: %.0f MB a rank\n", ceil(cost->rank_bytes / 1e6));
    fprintf(out, "# file size: %.1f MB\n", cost->file_bytes / 1e6);
}
