/* A harvest whose outputs are the records of adjoints.h. */
#pragma once

#include "backtest/adjoints.h"
#include "portfolio/estimate/harvester.h"

/* Collective. All states share their random numbers, so that sampling noise causes no trades. */
Status adjoints_harvest(Run *run, const char *stage, const Policy *policy,
                        const HarvestSettings *settings, size_t count, const double *states,
                        double *records);
