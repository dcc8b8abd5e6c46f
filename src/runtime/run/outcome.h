/* Checks for those that read a run's output. */
#pragma once

#include "runtime/run/run.h"

enum { RESULT_FORMAT = 1 };

/* BAD_INPUT unless the file is a Costate output in a format that this release reads. */
Status run_check_format(Store *store);

/* BAD_INPUT if the file says that it is unfinished. */
Status run_check_finished(Store *store);
