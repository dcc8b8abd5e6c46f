#pragma once

#include "qp/program.h"

/* The covariance's largest eigenvalue, by the Lanczos method. `work` holds 2 x assets values. */
double spectrum_largest(const Program *program, double *work);
