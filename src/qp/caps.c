#include "qp/caps.h"

#include <float.h>
#include <math.h>
#include <string.h>

enum { MOST_STEPS = 200, MOST_TRIALS = 100, HASTY_STEPS = 8 };

/* A multiplier this many times the objective's terms shows that the limits conflict. */
static const double UNBOUNDED = 1e7;

/* However large the rounding is, no cap is missed by more than this share of its terms. */
static const double LOOSEST = 1e-10;

/* The solution at some multipliers. `excess` is by how much it passes each cap (for tracking, in
 * half the variance), and `response` how fast that falls as the multipliers rise. */
typedef struct {
    Multipliers multipliers;
    double excess[CAPS], tolerance[CAPS], size[CAPS], response[CAPS][CAPS];
} CapTrial;

typedef struct {
    CapSearch *search;
    Point *point;
    QpTerms terms;
    bool applies[CAPS];
    double price_unit; /* the size of the objective's terms */
    CapTrial trial;
} CapSolve;

Status caps_create(Arena *arena, const Program *program, const Mandate *mandate,
                   ChargedSolver *solve, void *context, CapSearch *search) {
    *search =
        (CapSearch){.program = program, .mandate = mandate, .solve = solve, .context = context};
    double **vectors[] = {&search->drift,      &search->costs,       &search->impact,
                          &search->weights,    &search->active_risk, &search->benchmark_risk,
                          &search->normals[0], &search->normals[1],  &search->normals[2]};
    for (size_t v = 0; v < LENGTH(vectors); v++) TRY(NEW(arena, *vectors[v], program->assets));
    caps_reload(search);
    return OK;
}

void caps_reload(CapSearch *search) {
    if (!search->mandate->caps[CAP_TRACKING].is_set) return;
    memset(search->benchmark_risk, 0, search->program->assets * sizeof(double));
    program_add_risk(search->program, 1, search->mandate->benchmark, search->benchmark_risk);
}

static bool applies(const Mandate *mandate, QpTerms terms, CapKind kind) {
    return mandate->caps[kind].is_set && (kind != CAP_TURNOVER || terms.holdings);
}

QpTerms caps_charge(CapSearch *search, QpTerms terms, Multipliers *multipliers) {
    for (CapKind k = 0; k < CAPS; k++)
        if (!applies(search->mandate, terms, k)) multipliers->of[k] = 0;
    size_t assets = search->program->assets;
    double scale = caps_scale(multipliers), pull = scale * multipliers->of[CAP_TRACKING];
    double toll = multipliers->of[CAP_TURNOVER];
    for (size_t i = 0; i < assets; i++)
        search->drift[i] = scale * terms.drift[i] + pull * search->benchmark_risk[i];
    for (size_t i = 0; terms.costs && i < assets; i++)
        search->costs[i] = scale * (terms.costs[i] + toll);
    for (size_t i = 0; terms.impact && i < assets; i++) search->impact[i] = scale * terms.impact[i];
    return (QpTerms){.drift = search->drift,
                     .cost = scale * (terms.cost + toll),
                     .costs = terms.costs ? search->costs : NULL,
                     .impact = terms.impact ? search->impact : NULL,
                     .holdings = terms.holdings,
                     .gross_price = scale * multipliers->of[CAP_GROSS]};
}

/* |u - centre|_1, where a null centre is 0. A free asset that stands on the centre counts on the
 * side that it may move to. */
static void measure_distance(CapSolve *solve, CapKind kind, const double *centre) {
    const CapSearch *search = solve->search;
    const Factor *factor = solve->point->factor;
    const double *u = search->weights;
    double distance = 0, most = search->mandate->caps[kind].most;
    for (size_t i = 0; i < search->program->assets; i++)
        distance += fabs(u[i] - (centre ? centre[i] : 0));
    for (size_t f = 0; f < factor->risk.size; f++) {
        size_t i = factor->assets[f];
        double at = centre ? centre[i] : 0;
        search->normals[kind][f] = u[i] > at || solve->point->items.floor[i] >= at ? 1 : -1;
    }
    solve->trial.excess[kind] = distance - most;
    solve->trial.size[kind] = most + solve->point->scale.value;
}

static void measure_tracking(CapSolve *solve) {
    const CapSearch *search = solve->search;
    const Program *program = search->program;
    const Factor *factor = solve->point->factor;
    const double *u = search->weights, *benchmark = search->mandate->benchmark;
    double most = search->mandate->caps[CAP_TRACKING].most, variance = 0, risk = 0;
    for (size_t i = 0; i < program->assets; i++)
        search->active_risk[i] = -search->benchmark_risk[i];
    program_add_risk(program, 1, u, search->active_risk);
    for (size_t i = 0; i < program->assets; i++) {
        variance += (u[i] - benchmark[i]) * search->active_risk[i];
        risk += (fabs(u[i]) + fabs(benchmark[i])) * program->deviation[i];
    }
    for (size_t f = 0; f < factor->risk.size; f++)
        search->normals[CAP_TRACKING][f] = search->active_risk[factor->assets[f]];
    solve->trial.excess[CAP_TRACKING] = (variance - most * most) / 2;
    solve->trial.size[CAP_TRACKING] = most * (most + risk);
}

/* With M the inverse of the Hessian on the face,  response_jk = normal_j.M normal_k. The tolerance
 * covers the rounding of the norm, and that of the prices as M passes it on. */
static void measure_response(CapSolve *solve, CapKind k) {
    const CapSearch *search = solve->search;
    Point *point = solve->point;
    CapTrial *trial = &solve->trial;
    KernelTable kernels = search->program->kernels;
    size_t size = point->factor->risk.size;
    double *move = point->asset_step;
    memcpy(move, search->normals[k], size * sizeof(double));
    memset(point->row_step, 0, point->factor->schur.size * sizeof(double));
    factor_solve(point->factor, move, point->row_step);
    for (CapKind j = 0; j <= k; j++)
        if (solve->applies[j])
            trial->response[j][k] = trial->response[k][j] =
                caps_scale(&trial->multipliers) * kernels->dot(search->normals[j], move, size);
    double noise = trial->size[k] + point->scale.price * kernels->sum_magnitudes(move, size);
    trial->tolerance[k] = lesser(32 * DBL_EPSILON * noise, LOOSEST * trial->size[k]);
}

static bool try_multipliers(CapSolve *solve, Multipliers multipliers) {
    CapSearch *search = solve->search;
    QpTerms charged = caps_charge(search, solve->terms, &multipliers);
    solve->trial = (CapTrial){.multipliers = multipliers};
    if (!search->solve(search->context, solve->point, charged)) return false;
    point_weights(solve->point, search->weights);
    if (solve->applies[CAP_GROSS]) measure_distance(solve, CAP_GROSS, NULL);
    if (solve->applies[CAP_TURNOVER]) measure_distance(solve, CAP_TURNOVER, solve->terms.holdings);
    if (solve->applies[CAP_TRACKING]) measure_tracking(solve);
    for (CapKind k = 0; k < CAPS; k++) {
        if (!solve->applies[k]) continue;
        measure_response(solve, k);
        if (fabs(solve->trial.excess[k]) <= solve->trial.tolerance[k]) solve->trial.excess[k] = 0;
    }
    return true;
}

/* Every cap is met, and those with a price exactly, to within this share of their terms. */
static bool is_optimal(const CapTrial *trial, double share) {
    for (CapKind k = 0; k < CAPS; k++) {
        double miss = trial->multipliers.of[k] > 0 ? fabs(trial->excess[k]) : trial->excess[k];
        if (!(miss <= share * trial->size[k])) return false;
    }
    return true;
}

/* The size that a multiplier would be expected to have. */
static double usual_size(const CapSolve *solve, CapKind kind) {
    if (kind != CAP_TRACKING) return solve->price_unit / caps_scale(&solve->trial.multipliers);
    double most = solve->search->mandate->caps[kind].most;
    return 1 + solve->price_unit / (most * solve->search->program->largest_deviation);
}

static bool is_unbounded(const CapSolve *solve) {
    for (CapKind k = 0; k < CAPS; k++)
        if (solve->applies[k] && solve->trial.multipliers.of[k] > UNBOUNDED * usual_size(solve, k))
            return true;
    return false;
}

/* The response that a step assumes: damped where the face has none, and such that the step in v is
 * Newton's for the inverse of the tracking error, which is nearly linear in it. */
static void model_response(const CapSolve *solve, double damping, double model[CAPS][CAPS]) {
    const CapTrial *trial = &solve->trial;
    double deviation = solve->search->program->largest_deviation, stretch[CAPS] = {1, 1, 1};
    double usual[CAPS] = {1 / (deviation * deviation), 1 / (deviation * deviation), 1};
    if (solve->applies[CAP_TRACKING]) {
        double most = solve->search->mandate->caps[CAP_TRACKING].most;
        double ratio = sqrt(greater(1 + 2 * trial->excess[CAP_TRACKING] / (most * most), 1e-4));
        stretch[CAP_TRACKING] = sqrt((1 + ratio) / 2) / ratio;
        usual[CAP_TRACKING] = most * most;
    }
    for (CapKind j = 0; j < CAPS; j++) {
        for (CapKind k = 0; k < CAPS; k++)
            model[j][k] = stretch[j] * trial->response[j][k] * stretch[k];
        model[j][j] += damping * (fabs(model[j][j]) + caps_scale(&trial->multipliers) * usual[j]);
    }
}

/* Solves  model step = excess,  but takes the multipliers in the bits of `dropped` to 0. False
 * unless the model is positive definite on the others. */
static bool solve_step(const CapTrial *trial, double model[CAPS][CAPS], unsigned dropped,
                       double step[CAPS]) {
    double rows[CAPS][CAPS + 1];
    for (CapKind j = 0; j < CAPS; j++) {
        for (CapKind k = 0; k < CAPS; k++) rows[j][k] = dropped >> j & 1 ? j == k : model[j][k];
        rows[j][CAPS] = dropped >> j & 1 ? -trial->multipliers.of[j] : trial->excess[j];
    }
    for (CapKind pivot = 0; pivot < CAPS; pivot++) {
        if (!(rows[pivot][pivot] > 0)) return false;
        for (CapKind j = 0; j < CAPS; j++) {
            double times = j == pivot ? 0 : rows[j][pivot] / rows[pivot][pivot];
            for (size_t k = pivot; k <= CAPS; k++) rows[j][k] -= times * rows[pivot][k];
        }
    }
    for (CapKind k = 0; k < CAPS; k++) step[k] = rows[k][CAPS] / rows[k][k];
    return true;
}

static double along(const double values[CAPS], const double step[CAPS]) {
    double sum = 0;
    for (CapKind k = 0; k < CAPS; k++) sum += values[k] * step[k];
    return sum;
}

static double bend(double response[CAPS][CAPS], const double step[CAPS]) {
    double sum = 0;
    for (CapKind k = 0; k < CAPS; k++) sum += step[k] * along(response[k], step);
    return sum;
}

/* The model's best step that keeps the multipliers from falling below 0. */
static bool choose_step(const CapSolve *solve, double damping, double best[CAPS]) {
    const CapTrial *trial = &solve->trial;
    double model[CAPS][CAPS], most_gain = 0;
    model_response(solve, damping, model);
    for (unsigned dropped = 0; dropped < 1U << CAPS; dropped++) {
        double step[CAPS];
        if (!solve_step(trial, model, dropped, step)) return false;
        bool allowed = true;
        for (CapKind k = 0; k < CAPS; k++) allowed &= trial->multipliers.of[k] + step[k] >= 0;
        double gain = along(trial->excess, step) - bend(model, step) / 2;
        if (!allowed || !(gain > most_gain)) continue;
        most_gain = gain;
        memcpy(best, step, sizeof(step));
    }
    return most_gain > 0;
}

/* How far along a step the search may go: until a multiplier is 0, and at first. */
typedef struct {
    double longest, first;
} StepRange;

static StepRange step_range(const CapSolve *solve, const double step[CAPS]) {
    StepRange range = {.longest = INFINITY, .first = 1};
    for (CapKind k = 0; k < CAPS; k++) {
        double from = solve->trial.multipliers.of[k];
        if (step[k] < 0) range.longest = lesser(range.longest, -from / step[k]);
        if (step[k] > 0)
            range.first = lesser(range.first, (4 * from + usual_size(solve, k)) / step[k]);
    }
    return range;
}

static Multipliers moved(Multipliers from, const double step[CAPS], double length) {
    for (CapKind k = 0; k < CAPS; k++) {
        bool spent = step[k] < 0 && length >= -from.of[k] / step[k];
        from.of[k] = spent ? 0 : greater(from.of[k] + length * step[k], 0);
    }
    return from;
}

/* The dual improves along the step while excess.step is positive. Finds where that has fallen to a
 * share of its start, by Newton's method within a bracket. A hasty search takes any near miss; an
 * exact one ends among the faces that turn the dual, so that the next step sees their curvature. */
static bool search_line(CapSolve *solve, const double step[CAPS], bool hasty) {
    Multipliers from = solve->trial.multipliers;
    StepRange range = step_range(solve, step);
    double start = along(solve->trial.excess, step), length = range.first;
    double below = 0, above = INFINITY;
    for (int count = 1; count <= MOST_TRIALS; count++) {
        if (!try_multipliers(solve, moved(from, step, length))) return false;
        double slope = along(solve->trial.excess, step);
        bool near = fabs(slope) <= (hasty ? 0.4 : 1e-4) * start;
        if (near || is_optimal(&solve->trial, 0)) break;
        if (slope > 0 && (length >= range.longest || is_unbounded(solve))) break;
        *(slope > 0 ? &below : &above) = length;
        if (below >= above * (1 - 8 * DBL_EPSILON)) break;
        double next = length + slope / greater(bend(solve->trial.response, step), 0);
        if (isinf(above))
            length = lesser(count % 4 ? lesser(next, 8 * length) : 2 * length, range.longest);
        else
            length = next > below && next < above && count % 4 ? next : (below + above) / 2;
    }
    return true;
}

static double price_unit(const Program *program, QpTerms terms) {
    const double *vectors[] = {terms.drift, terms.costs, terms.impact};
    double unit = terms.cost + program->largest_deviation * program->largest_deviation;
    for (size_t v = 0; v < LENGTH(vectors); v++)
        if (vectors[v]) unit += program->kernels->largest_magnitude(vectors[v], program->assets);
    return unit;
}

static bool take_step(CapSolve *solve, bool hasty) {
    static const double DAMPINGS[] = {1e-14, 1e-11, 1e-8, 1e-5, 1e-2};
    double step[CAPS];
    for (size_t d = 0; d < LENGTH(DAMPINGS); d++)
        if (choose_step(solve, DAMPINGS[d], step)) return search_line(solve, step, hasty);
    return false;
}

bool caps_solve(CapSearch *search, Point *point, QpTerms terms, Multipliers *multipliers) {
    CapSolve solve = {.search = search,
                      .point = point,
                      .terms = terms,
                      .price_unit = price_unit(search->program, terms)};
    for (CapKind k = 0; k < CAPS; k++) solve.applies[k] = applies(search->mandate, terms, k);
    bool solved = try_multipliers(&solve, *multipliers);
    for (int count = 0; solved; count++) {
        if (is_optimal(&solve.trial, count < 3 * HASTY_STEPS ? 0 : LOOSEST)) break;
        solved =
            count < MOST_STEPS && !is_unbounded(&solve) && take_step(&solve, count < HASTY_STEPS);
    }
    *multipliers = solve.trial.multipliers;
    return solved;
}
