#pragma once

#include "core/error.h"

/* Makes OpenBLAS take its work space now, if there is room. Refused it, OpenBLAS tries for ever. */
Status blas_space_reserve(void);
