/* Under tight limits the best action swaps whole positions as the factors move, which simulated
 * utility teaches slowly. So each training starts by fitting the actor to the myopic QP. */
#pragma once

#include "portfolio/job/states.h"
#include "portfolio/policy/policy.h"
#include "runtime/run/run.h"

/* Collective. The policy is the actor's own; the two stages' names start with `stage`. */
Status actor_pretrain(Run *run, const char *stage, const Policy *policy, const StateRanges *ranges,
                      size_t epochs, Actor *actor);
