/* Harvests and decodes states under one frozen policy, as a farm whose inputs are states and whose
 * outputs are their records (row.h). An item's index chooses its random numbers. */
#pragma once

#include "portfolio/decode/decider.h"
#include "portfolio/estimate/estimate.h"

/* Harvests with different streams share no random numbers. */
typedef enum { STREAM_QUERIES = 0, STREAM_IMPROVEMENT = 2 } HarvestStream;

typedef struct {
    HarvestSettings harvest;
    DecodeSettings decode;
    const Costs *costs; /* may be null */
    HarvestStream stream;
    bool common_numbers; /* every state has those of the first */
    bool brief;          /* leave out all but the QP's action and its errors */
} HarvestOrder;

/* What the problem's job asks for. */
HarvestOrder harvest_order(const Problem *problem);

typedef struct {
    Farm farm;
    Plan plan;
    StateRecord row;
    bool brief, common_numbers;
    double unit; /* X^(1 - gamma) of the state in hand */
    Sampler sampler;
    Estimate estimate;
    Decider decider;
} Harvester;

Status harvester_create(Arena *arena, const Policy *policy, const HarvestOrder *order,
                        Harvester **harvester);
