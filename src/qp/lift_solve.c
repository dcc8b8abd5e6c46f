/* Solving the lanes of a lifted problem. */
#include <math.h>

#include "qp/tableau.h"

enum { MOST_TURNS = 100 };

/* A lane's solution on its present face, at some theta. With S the face's slope and d = (z, -1) the
 * way that theta moves the terms, `pull` is S d and `growth` is d.S d. */
typedef struct {
    double theta, terms[MAX_FACE_SIZE], fields[MAX_FACE_SIZE], risk;
    double pull[MAX_FACE_SIZE], growth;
} LiftedLane;

static void set_theta(const Lift *lift, const double *z, double theta, LiftedLane *at) {
    at->theta = theta;
    for (size_t j = 0; j < lift->terms; j++) at->terms[j] = theta * z[j];
    at->terms[lift->terms] = 1 - theta;
}

/* u.Sigma u = terms.V u - the constant's gradient. */
static void read_face(const Lift *lift, const FaceLane *lane, const double *z, LiftedLane *at) {
    size_t size = lift->size, p = lift->terms;
    const double *constant = lane->tableau + size * lane->capacity;
    at->risk = -constant[size];
    at->growth = 0;
    for (size_t r = 0; r < size; r++) {
        const double *row = lane->tableau + r * lane->capacity;
        double timing = 0, last = size > p ? row[p] : 0;
        for (size_t j = 0; j < p; j++) timing += row[j] * z[j];
        at->fields[r] = constant[r] + at->theta * timing + (1 - at->theta) * last;
        at->pull[r] = timing - last;
        at->risk += at->terms[r] * (at->fields[r] - constant[r]);
        at->growth += (r < p ? z[r] : -1) * at->pull[r];
    }
}

/* By how much the tracking variance is below its cap. */
static double spare_variance(const Lift *lift, const LiftedLane *at) {
    return lift->most_variance -
           (at->risk - 2 * at->fields[lift->terms] + lift->benchmark_variance);
}

/* Where the present face meets the cap; 0 if it never does. */
static double theta_on_face(const Lift *lift, const LiftedLane *at) {
    double spare = spare_variance(lift, at);
    if (!(at->growth > 0)) return spare >= 0;
    return fmin(sqrt(fmax(at->theta * at->theta + spare / at->growth, 0)), 1);
}

/* The face that the lane is on usually gives theta at once. A bracket guards the other times. */
static bool follow_within_cap(Faces *faces, FaceLane *lane, const double *z, LiftedLane *at) {
    const Lift *lift = faces->lift;
    double low = 0, high = INFINITY;
    double tolerance = 1e-10 * lift->most_variance + 1e-14 * lift->benchmark_variance;
    set_theta(lift, z, 1, at);
    read_face(lift, lane, z, at);
    for (int turn = 1; turn <= MOST_TURNS; turn++) {
        double theta = theta_on_face(lift, at);
        if (!(theta > low && theta < high) || turn % 8 == 0) theta = (low + fmin(high, 1)) / 2;
        set_theta(lift, z, theta, at);
        if (!SIMD(lane_follow)(faces, lane, at->terms)) return false;
        read_face(lift, lane, z, at);
        double spare = spare_variance(lift, at);
        if (spare >= -tolerance && (spare <= tolerance || theta == 1)) return true;
        *(spare > 0 ? &low : &high) = theta;
        if (low >= high * (1 - 1e-11)) return true;
    }
    return false;
}

/* Where the cap binds, theta moves too:  slope = theta (S - S d d.S / d.S d). */
static Slope slope_within_cap(Faces *faces, FaceLane *lane, const LiftedLane *at) {
    size_t p = faces->lift->terms;
    float *slope = faces_new_slope(faces);
    double held = at->theta < 1 && at->growth > 0 ? 1 / at->growth : 0;
    for (size_t r = 0; slope && r < p; r++)
        for (size_t c = 0; c < p; c++)
            slope[r * p + c] = (float)(at->theta * (lane->tableau[r * lane->capacity + c] -
                                                    held * at->pull[r] * at->pull[c]));
    return slope;
}

static bool solve_lane(Faces *faces, size_t l, const double *z, Slope *slope, LiftedLane *at) {
    const Lift *lift = faces->lift;
    FaceLane *lane = &faces->lanes[l];
    if (!lane_start(faces, l)) return false;
    if (lift->size > lift->terms) {
        if (!follow_within_cap(faces, lane, z, at)) return false;
        if (slope) *slope = slope_within_cap(faces, lane, at);
    } else {
        if (!SIMD(lane_follow)(faces, lane, z)) return false;
        set_theta(lift, z, 1, at);
        read_face(lift, lane, z, at);
        if (slope) *slope = lane->slope ? lane->slope : lane_slope(faces, lane);
    }
    return !slope || *slope;
}

static void join_parts(const Lift *lift, double *weights) {
    for (size_t i = 0; i < lift->assets; i++) weights[i] = lift->parts[i];
    for (size_t a = lift->assets; a < lift->mandate.assets; a++)
        weights[lift->source[a]] -= lift->parts[a];
}

void lift_solve(Faces *faces, DoubleField *z, DoubleField *out, size_t lanes, Slope *slopes,
                double *weights) {
    const Lift *lift = faces->lift;
    size_t p = lift->terms, n = lift->assets;
    double terms[MAX_FACE_SIZE] = {0};
    LiftedLane at = {0};
    for (size_t turn = 0; turn < lanes; turn++) {
        size_t l = lane_in_turn(faces, turn, lanes), place = turn >> faces->twins;
        double total = 0;
        for (size_t j = 0; j < p; j++) total += terms[j] = z[j][l];
        bool solved =
            isfinite(total) && solve_lane(faces, place, terms, slopes ? slopes + l : NULL, &at);
        for (size_t j = 0; j < p; j++) out[j][l] = solved ? at.fields[j] : NAN;
        out[p][l] = solved ? at.risk : NAN;
        if (solved && weights) {
            SIMD(lane_weights)(faces, &faces->lanes[place], at.terms, lift->parts);
            join_parts(lift, weights + l * n);
        }
        if (solved) continue;
        faces->lanes[place].count = 0;
        if (slopes) slopes[l] = FLAT_SLOPE;
        for (size_t i = 0; weights && i < n; i++) weights[l * n + i] = NAN;
    }
}
