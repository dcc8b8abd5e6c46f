/* A network under a group of an HDF5 file: layer_I/weight (outputs x inputs), layer_I/bias, and
 * the attribute `activation`. */
#pragma once

#include "core/net/net.h"
#include "io/store/store.h"

/* Reserves the datasets. The parameters need not exist yet. */
Status net_define(Store *store, const char *group, const Net *net);

/* Overwrites the values, and adds nothing to the file. */
Status net_write(Store *store, const char *group, const Net *net);

/* Refuses layers that do not chain, sizes past the limits, and values that are not finite. */
Status net_read(Arena *arena, Store *store, const char *group, Net *net);
