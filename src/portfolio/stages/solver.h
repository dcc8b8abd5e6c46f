/* A portfolio problem with its policies, as the commands and the C API both need it. */
#pragma once

#include "io/job/job.h"
#include "portfolio/train/improve.h"

typedef struct {
    Arena *arena;
    Problem problem;
    StateSource states;
    StateRanges ranges; /* of training and improvement */
    Model model;
    Policy first, improved;
    const Policy *best;
    Actor improved_actor;
    FitResult learned;
    Improvement improvement;
} Solver;

/* Once the problem is there: builds the model and the policies. Actors are as yet untrained. */
Status solver_prepare(Solver *solver);

/* Each is collective, and does nothing unless the job asks. */
Status solver_train(Solver *solver, Run *run);
Status solver_improve(Solver *solver, Run *run);

/* FAILED, with the remedy, if training stopped early. */
Status solver_check_training(const Solver *solver);
