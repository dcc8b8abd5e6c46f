/* One time step of a block of paths, and its derivatives. */
#pragma once

#include "portfolio/policy/policy.h"

/* The lanes are copies of `width` draws, and every second copy is mirrored. */
typedef struct {
    const float *normal[MAX_COSTATES]; /* the factors', then wealth's own or null */
    size_t width;
} Noise;

/* The state is the one that the step starts from. */
typedef struct {
    const Model *model;
    DoubleField *state, *control;
    Noise noise;
    size_t lanes;
    double dt;
    bool tilted;
} Step;

/* `decay` holds each factor's derivative in its own start, the same for all lanes. */
typedef struct {
    /* Moves step->state. */
    void (*advance)(const Step *step);
    /* With the control held fixed, adds to log X's derivatives in the factors' start. */
    void (*sensitivity)(const Step *step, const double *decay, DoubleField *sensitivity);
    /* Adds to log X's first two derivatives along a curve, given the control's. Not tilted. */
    void (*tangent)(const Step *step, DoubleField *const control[2], const double *factor_speed,
                    DoubleField *jet);
    /* Takes the state's gradient back over the step, and fills the control's. */
    void (*adjoint)(const Step *step, DoubleField *state_gradient, DoubleField *control_gradient);
    /* Carries `decay` over the step. */
    void (*decay)(const Step *step, double *decay);
} Dynamics;

/* For constant covariance and factors that revert linearly. */
SIMD_DECLARE(const Dynamics *, linear_dynamics, (void));
