/* The portfolio family, and the state that its stages share. family.c has their order. */
#pragma once

#include "portfolio/decode/row.h"
#include "portfolio/estimate/harvester.h"
#include "portfolio/job/load.h"
#include "portfolio/train/rounds.h"
#include "portfolio/train/train.h"
#include "runtime/driver.h"

enum { TIMED_STATES = 8, TIMED_PATHS = 64 };

/* A state under the untrained critic. Its errors are in tolerances. */
typedef struct {
    double path_seconds, steps, sampling, time_step;
} PilotState;

/* Seconds of work under the critic, from cost_pilot.c. */
typedef struct {
    double creating, fine_step, training_block; /* the first is of a walk's work space */
    size_t state_count;
    PilotState states[TIMED_STATES];
} PilotCosts;

typedef struct {
    Problem problem;
    StateSource states;
    unsigned parts;     /* of the states' records that the command harvests; 0 for none */
    bool restored;      /* from a result, so that nothing is left to train, improve or evaluate */
    StateRanges ranges; /* of an actor's training */
    Model model;
    Policy first;       /* the job's own: an actor, a critic or the closed form */
    Policy critic;      /* the QP on the critic's row, if settings.has_critic */
    Policy myopic;      /* after solver_add_myopic */
    const Policy *best; /* the one of those three that is deployed */
    FitResult learned;  /* of an actor */
    CriticRounds rounds;
    PilotCosts pilot; /* only for an estimate */
} Solver;

extern const Family PORTFOLIO_FAMILY;
extern const Stage TRAIN_STAGE, HARVEST_STAGE, DECODE_STAGE, CRITIC_STAGE, IMPROVED_HARVEST_STAGE,
    CERTIFICATE_STAGE, OUTCOMES_STAGE, EVALUATE_STAGE, CALIBRATION_STAGE, TODAY_STAGE, LINES_STAGE,
    ADVICE_STAGE;

/* Once the problem is there: builds the model and the policies. Actors are as yet untrained. */
Status solver_prepare(Arena *arena, Solver *solver);

/* The harvest of the job's states: at the top of the file, or under /improved. */
HarvestOrder solver_order(const Solver *solver, bool improved);

/* Opens a result to read, if it is finished and in a known format. */
Status results_open(Arena *arena, const char *path, Store **store);
