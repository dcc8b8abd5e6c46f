/* What the stages' estimates are built from: counts of work, at the rates of a recent x86 core. */
#pragma once

#include "portfolio/stages/stages.h"

/* The seconds of one step of one path, of one decision, and of harvesting and decoding a state. */
double cost_step(const Policy *policy, bool differentiated);
double cost_decode(const Policy *policy);
double cost_state(const Policy *policy, const HarvestSettings *harvest);

/* The memory of one step of a block of paths. */
double cost_step_bytes(const Solver *solver);
