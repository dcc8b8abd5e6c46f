/* Fitting a Gaussian base to a table, by expectation-maximisation. */
#pragma once

#include "diffusion/prior/network.h"
#include "runtime/run/run.h"

/* Collective. The mixture grows by splitting its widest component, up to the base's room. The one
 * under which the held-out rows are likeliest is kept.
 *
 * Where the chart has a size s, the few large rows hold most of the data's variance, and a plain
 * fit would all but ignore them. So each row is weighed by exp(2 s), which makes the fit match the
 * covariance in the data's own units, and that tilt is then divided out of the Gaussians. */
Status base_fit(Run *run, const TrainingSet *set, NetworkPrior *prior);
