/* A rough simulation of the factors from today, which finds where they go and how fast. */
#include <math.h>
#include <string.h>

#include "core/random/random.h"
#include "core/stats/moments.h"
#include "portfolio/model/formulas.h"

enum { PILOT_STEPS = 64, PILOT_PATHS = MAX_LANES };

typedef struct {
    const Problem *problem;
    FormulaWork *work;
    double time;
    DoubleField *factors;
    DoubleField
        *found; /* for each factor its drift, that drift's slope and its scale; the inflow */
    const double *inputs[MAX_VARIABLES];
} Pilot;

static Status pilot_create(Arena *arena, Pilot *pilot) {
    const Formulas *formulas = pilot->problem->formulas;
    size_t k = pilot->problem->market.factors, time = VARIABLE_TIME;
    Formula outputs[3 * MAX_FACTORS + 1];
    const FormulaProgram *program = NULL;
    TRY(NEW(arena, pilot->factors, k));
    TRY(NEW(arena, pilot->found, 3 * k + 1));
    pilot->inputs[VARIABLE_TIME] = &pilot->time;
    for (size_t j = 0; j < k; j++) {
        outputs[3 * j] = formulas->drift[j];
        TRY(formula_derivative(formulas->graph, formulas->drift[j], VARIABLE_FACTORS + j,
                               &outputs[3 * j + 1]));
        outputs[3 * j + 2] = formulas->factor_scale[j];
        pilot->inputs[VARIABLE_FACTORS + j] = pilot->factors[j];
        for (size_t l = 0; l < PILOT_PATHS; l++)
            pilot->factors[j][l] = pilot->problem->market.initial[j];
    }
    outputs[3 * k] = formulas->inflow;
    TRY(formula_compile(arena, formulas->graph, outputs, 3 * k + 1, &time, 1, &program));
    return formula_work_new(arena, program, &pilot->work);
}

/* The factors' shocks are drawn apart, in mirrored pairs. A lane that meets a coefficient that is
 * not finite stays where it is, for the checks to name it. Returns the moments after the step. */
static Moments move_factor(const Pilot *pilot, size_t j, size_t step, double dt) {
    const Market *market = &pilot->problem->market;
    Formulas *formulas = pilot->problem->formulas;
    RandomStream stream = {.purpose = PURPOSE_SURVEY, .item = (uint32_t)(step * MAX_FACTORS + j)};
    double places[PILOT_PATHS];
    for (size_t l = 0; l < PILOT_PATHS; l++) {
        double speed = fmax(-pilot->found[3 * j + 1][l], 1e-9), lost = -expm1(-speed * dt);
        double mean = pilot->factors[j][l] + pilot->found[3 * j][l] * lost / speed;
        double spread =
            pilot->found[3 * j + 2][l] * sqrt(market->factor_covariance[j * (market->factors + 1)] *
                                              lost * (2 - lost) / (2 * speed));
        double normal = (l % 2 ? -1 : 1) * random_normal(stream, l / 2);
        double next = mean + spread * normal;
        if (formulas->positive[j]) {
            double variance = log1p(pow(spread / mean, 2));
            next = mean > 0 ? mean * exp(sqrt(variance) * normal - variance / 2) : NAN;
        }
        if (isfinite(next)) pilot->factors[j][l] = next;
        places[l] = formulas->positive[j] ? log(pilot->factors[j][l]) : pilot->factors[j][l];
        formulas->reversion[j] += fmin(speed, 1e3) / (PILOT_PATHS * PILOT_STEPS);
    }
    return moments_of(places, PILOT_PATHS);
}

/* A factor's range holds two standard deviations about its mean at every time. */
Status formulas_survey(const Problem *problem) {
    SCRATCH(scratch);
    Formulas *formulas = problem->formulas;
    size_t k = problem->market.factors;
    double dt = problem->investor.horizon / PILOT_STEPS, low[MAX_FACTORS], high[MAX_FACTORS];
    Pilot pilot = {.problem = problem};
    TRY(pilot_create(&scratch, &pilot));
    for (size_t j = 0; j < k; j++)
        low[j] = high[j] =
            formulas->positive[j] ? log(problem->market.initial[j]) : problem->market.initial[j];
    for (size_t step = 0; step < PILOT_STEPS; step++) {
        pilot.time = ((double)step + 0.5) * dt;
        formula_evaluate(pilot.work, pilot.inputs, pilot.found, PILOT_PATHS);
        for (size_t l = 0; l < PILOT_PATHS; l++)
            formulas->mean_inflow += fmax(pilot.found[3 * k][l], 0) / (PILOT_PATHS * PILOT_STEPS);
        for (size_t j = 0; j < k; j++) {
            Moments places = move_factor(&pilot, j, step, dt);
            double reach = 1.8 * sqrt(places.squares / PILOT_PATHS); /* the greatest of many */
            low[j] = fmin(low[j], places.mean - reach);
            high[j] = fmax(high[j], places.mean + reach);
        }
    }
    for (size_t j = 0; j < k; j++) {
        formulas->centre[j] = (low[j] + high[j]) / 2;
        formulas->spread[j] = fmax((high[j] - low[j]) / 4, 1e-3 * fabs(low[j]) + 1e-6);
    }
    return OK;
}
