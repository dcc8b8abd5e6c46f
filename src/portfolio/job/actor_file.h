/* Actors in HDF5 files, under any group: "actor", "improved/actor", "training/epoch_250/actor". */
#pragma once

#include "io/net_file.h"
#include "portfolio/model/problem.h"

/* After problem_write: writes all but the parameters, which net_write fills in later. */
Status actor_define(Store *store, const char *group, const Problem *problem, const Actor *actor);

/* The improved actor's group if the file has one, else the first actor's. */
Status actor_best_group(Store *store, const char **group);

/* Refuses an actor that does not fit the problem's market, investor and mandate. Its assets and
 * factors are put in the market's order. */
Status actor_read(Arena *arena, Store *store, const char *group, const Problem *problem,
                  Actor *actor);
