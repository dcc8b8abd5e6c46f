#pragma once

#include "portfolio/model/problem.h"

/* The best consumption rate with `horizon` to go, if wealth earns the certain rate `growth` before
 * consumption for all that time. 0 for an investor who does not consume. */
double best_consumption(const Investor *investor, double growth, double horizon);
