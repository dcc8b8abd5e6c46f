/* Actors and critics in HDF5 files, under any group: "actor", "training/epoch_250/critic". */
#pragma once

#include "io/net_file.h"
#include "portfolio/model/problem.h"

/* Policies that have no group of their own. */
#define CLOSED_FORM_POLICY "closed_form"
#define MYOPIC_POLICY "myopic"

/* Whether a result has /improved, and that is under the critic and not under an actor of
 * its own. */
bool policy_improved_by_critic(Store *store);

/* The group of the file's best policy, or one of those names: what its certificate deployed, or
 * else the improved policy, or else the one that it chose. */
Status policy_best_group(Arena *arena, Store *store, const char **group);

/* actor_file.c. After problem_write: writes all but the parameters, which net_write fills in. */
Status actor_define(Store *store, const char *group, const Problem *problem, const Actor *actor);

/* Refuses an actor that does not fit the problem's market, investor and mandate. Its assets and
 * factors are put in the market's order. */
Status actor_read(Arena *arena, Store *store, const char *group, const Problem *problem,
                  Actor *actor);

/* critic_file.c. A result has the critic that it trained under "critic", and one from policy.file
 * under this. `earlier` may be null. */
#define FROZEN_CRITIC "frozen_critic"

bool critic_is_stored(Store *store, const char *group);
Status critic_define(Store *store, const char *group, const Critic *critic, const Critic *earlier);
Status critic_write(Store *store, const char *group, const Critic *critic, const Critic *earlier);
Status critic_read(Arena *arena, Store *store, const char *group, const Problem *problem,
                   Critic *critic, Critic *earlier);
