/* Whether a problem has an optimum at all. */
#pragma once

#include "portfolio/model/model.h"

/* BAD_INPUT if some feasible policy has infinite expected utility. */
Status model_check_finite(const Model *model);
