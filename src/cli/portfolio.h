/* The parts of a portfolio result's summary. */
#pragma once

#include "cli/cli.h"
#include "portfolio/model/problem.h"

/* `prefix` is "" for the first policy's states, and "improved/" for the improved actor's. */
Status print_statuses(Store *store, const char *prefix);
Status print_errors(Store *store, const char *prefix, const Problem *problem);
Status print_actions(Store *store, const char *prefix);
Status print_first_states(Store *store, const char *prefix, const Problem *problem);
