/* The parts of a summary that describe the states and their decisions. */
#pragma once

#include "portfolio/stages/stages.h"

/* `prefix` is "" for the first policy's states, and IMPROVED for the improved actor's. */
Status summarise_decisions(Session *session, const char *prefix);
Status summarise_first_states(Session *session);
