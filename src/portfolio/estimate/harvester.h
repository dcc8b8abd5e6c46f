/* Harvests and decodes states under one frozen policy, as a farm whose inputs are states and whose
 * outputs are their records (row.h). An item's index chooses its random numbers. */
#pragma once

#include "portfolio/decode/decider.h"
#include "portfolio/estimate/estimate.h"

/* Harvests with different streams share no random numbers. */
typedef enum { STREAM_QUERIES = 0, STREAM_IMPROVEMENT = 2 } HarvestStream;

typedef struct {
    const Policy *policy;
    HarvestSettings harvest;
    DecodeSettings decode;
    const Costs *costs; /* may be null */
    /* The policy's error is its distance from the yardstick's answer, or else from the critic's
     * under its earlier self. Both may be null. */
    const Policy *yardstick;
    HarvestStream stream;
    bool common_numbers;  /* every state has those of the first */
    bool brief;           /* leave out all but the QP's action and its errors */
    bool wealth_row_only; /* P's other rows may be left out */
    bool probes;          /* work only until it is clear whether the critic has settled */
} HarvestOrder;

/* What the problem's job asks of its own policy, and of the critic's. `critic` may be null. */
HarvestOrder harvest_order(const Policy *policy, const Policy *critic);
HarvestOrder harvest_best_order(const Policy *critic);

typedef struct Harvester {
    Farm farm;
    HarvestOrder order;
    Plan plan;
    StateRecord row;
    double unit; /* X^(1 - gamma) of the state in hand */
    Sampler sampler;
    Estimate estimate;
    Decider decider;
    struct Harvester *yardstick;
    double *work, *record; /* for harvester_work_state */
    size_t last_index;
} Harvester;

Status harvester_create(Arena *arena, const HarvestOrder *order, Harvester **harvester);

/* Harvests one state on this rank alone, into harvester->record. */
Status harvester_work_state(Harvester *harvester, FarmItem item);

/* budget.c. After a state's `*pieces`, raises that count if more work would meet the tolerances. */
void budget_extend(const Harvester *harvester, const double *record, StateStatus status,
                   size_t *pieces);

/* Whether a few pairs of paths hold too much of the variance. */
bool tails_are_heavy(Moments tails, bool tilted);
