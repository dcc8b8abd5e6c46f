/* A harvest whose outputs are advice records. */
#pragma once

#include "backtest/advice.h"
#include "portfolio/estimate/harvester.h"

/* Collective. All states share their random numbers, so that sampling noise causes no trades. */
Status advice_harvest(Run *run, const char *stage, const Policy *policy,
                      const HarvestSettings *settings, size_t count, const double *states,
                      double *records);
