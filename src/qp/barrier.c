#include "qp/barrier.h"

#include <math.h>
#include <string.h>

#include "qp/central.h"

struct Barrier {
    Central *central;
};

Status barrier_create(Arena *arena, const double *covariance, const Mandate *mandate,
                      Barrier **barrier) {
    SCRATCH(scratch);
    Interior interior;
    TRY(mandate_interior(&scratch, mandate, &interior));
    TRY(NEW(arena, *barrier, 1));
    return central_create(arena, covariance, mandate, &interior, &(*barrier)->central);
}

bool barrier_solve(Barrier *barrier, const double *drift, double epsilon, double *weights) {
    return central_solve(barrier->central, drift, epsilon, weights);
}

/* Halves the count of doubles between two that are not negative, so 63 halvings part any pair. */
static double midway(double below, double above) {
    uint64_t bits[2];
    double ends[] = {fabs(below), above};
    memcpy(bits, ends, sizeof bits);
    bits[0] += (bits[1] - bits[0]) / 2;
    memcpy(ends, bits, sizeof bits);
    return ends[0];
}

/* The slope c^-risk_aversion - price + epsilon / (c - low) - epsilon / (high - c) falls with c. */
double barrier_consumption(double risk_aversion, double price, double low, double high,
                           double epsilon) {
    if (isnan(price)) return NAN;
    double below = fmax(low, 0), above = high;
    while (below < above) {
        double c = midway(below, above);
        if (c == below) break;
        double slope = pow(c, -risk_aversion) - price + epsilon / (c - low) - epsilon / (high - c);
        *(slope > 0 ? &below : &above) = c;
    }
    return below;
}
