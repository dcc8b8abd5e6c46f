/* The portfolio family, and the state that its stages share. family.c has their order. */
#pragma once

#include "portfolio/decode/row.h"
#include "portfolio/job/load.h"
#include "portfolio/train/improve.h"
#include "runtime/driver.h"

typedef struct {
    Problem problem;
    StateSource states;
    unsigned parts;     /* of the states' records that the command harvests; 0 for none */
    bool restored;      /* from a result, so that nothing is left to train, improve or evaluate */
    StateRanges ranges; /* of training and improvement */
    Model model;
    Plan plan;       /* of the harvest of the job's states */
    StateRecord row; /* the layout of a state's record */
    Policy first, improved;
    const Policy *best;
    Actor improved_actor;
    FitResult learned;
    Improvement improvement;
} Solver;

extern const Family PORTFOLIO_FAMILY;
extern const Stage TRAIN_STAGE, HARVEST_STAGE, DECODE_STAGE, IMPROVE_STAGE, IMPROVED_HARVEST_STAGE,
    EVALUATE_STAGE;

/* Once the problem is there: builds the model and the policies. Actors are as yet untrained. */
Status solver_prepare(Arena *arena, Solver *solver);

/* Opens a result to read, if it is finished and in a known format. */
Status results_open(Arena *arena, const char *path, Store **store);
