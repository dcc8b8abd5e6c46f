/* How a run ended, for the program that ends it and for those that read its output. */
#pragma once

#include "runtime/run/run.h"

enum { RESULT_FORMAT = 1 };

/* Collective. Finishes the run, and returns FLAGGED if rank 0's `flagged` is set. */
Status run_conclude(Run *run, bool flagged);

/* BAD_INPUT unless the file is a Costate output in a format that this release reads. */
Status run_check_format(Store *store);

/* BAD_INPUT if the file says that it is unfinished. */
Status run_check_finished(Store *store);
