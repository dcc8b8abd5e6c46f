#include "portfolio/estimate/sampler.h"

#include <cblas.h>
#include <math.h>
#include <string.h>

#include "portfolio/model/formulas.h"

void sampler_draw_increments(Sampler *sampler, size_t first_unit, size_t count) {
    Draws draws = {.lanes = lanes_padded(count), .stream = sampler->stream};
    draws.stream.purpose = PURPOSE_FIRST_STEP;
    for (size_t l = 0; l < draws.lanes; l++) {
        draws.point[l] = (uint32_t)(first_unit + l);
        draws.sequence[l] = (uint32_t)((first_unit + l) >> 32);
    }
    SIMD(normals_draw)(&draws, sampler->plan->brownians, sampler->increment_rows);
}

static void fill_design(void *context, size_t first, size_t count, DesignRow *rows) {
    Sampler *sampler = context;
    sampler_draw_increments(sampler, first, count);
    for (size_t i = 0; i < sampler->plan->brownians; i++)
        for (size_t u = 0; u < count; u++) rows[i][u] = sampler->increments[i][u];
}

static Status create_regression(Arena *arena, Sampler *sampler) {
    const Plan *plan = sampler->plan;
    TRY(NEW(arena, sampler->increments, plan->brownians));
    TRY(NEW(arena, sampler->increment_rows, plan->brownians));
    for (size_t i = 0; i < plan->brownians; i++)
        sampler->increment_rows[i] = sampler->increments[i];
    sampler->regression = (Regression){.regressors = plan->brownians,
                                       .responses = plan->levels * plan->costates,
                                       .groups = plan->replicates,
                                       .raw_moment = plan->settings.estimator == RAW_MOMENT,
                                       .design = fill_design,
                                       .context = sampler};
    return regression_prepare(arena, &sampler->regression);
}

static void free_grid(void *sampler) {
    arena_free(&((Sampler *)sampler)->grid);
}

Status sampler_create(Arena *arena, const Plan *plan, const Policy *policy, uint8_t first_variant,
                      Sampler *sampler) {
    const Model *model = policy->model;
    bool tilted = plan->settings.estimator == TILTED, coupled = plan->settings.estimator == COUPLED;
    *sampler = (Sampler){.plan = plan,
                         .policy = policy,
                         .tilted = coupled || tilted,
                         .stream = {.seed = model->problem->settings.seed},
                         .first_variant = first_variant};
    TRY(walk_create(arena, policy, 1, &sampler->walk));
    TRY(tilted ? tilted_create(arena, model, policy->critic, NULL, &sampler->tilted_walk)
               : pathwise_create(arena, policy, plan->settings.graph, &sampler->pathwise));
    TRY(arena_defer(arena, free_grid, sampler));
    TRY(NEW(arena, sampler->draws, 1));
    TRY(NEW(arena, sampler->observed, plan->main_cell));
    TRY(NEW(arena, sampler->first_step, model->costates));
    TRY(NEW(arena, sampler->weights, 2 * model->assets));
    TRY(NEW(arena, sampler->basis, model->costates * model->brownians));
    memcpy(sampler->basis, model->factor_basis, model->factors * model->brownians * sizeof(double));
    for (size_t j = 0; j < model->factors; j++)
        memcpy(sampler->loading[1 + j], model->factor_root[j], model->factors * sizeof(double));
    return sampler->tilted ? OK : create_regression(arena, sampler);
}

/* The job's steps are the least, and a long grid starts with more. */
size_t sampler_steps(const Sampler *sampler, const double *state, size_t attempt) {
    const HarvestSettings *settings = &sampler->plan->settings;
    size_t steps = settings->steps;
    const Policy *policy = sampler->policy;
    if (sampler->tilted_walk)
        steps =
            size_max(steps, settings->total_tolerance > 0
                                ? tilted_steps(policy->model, policy->critic, state[STATE_HORIZON])
                                : tilted_least_steps(policy->model));
    return steps << attempt;
}

size_t sampler_refinement(const Sampler *sampler) {
    return sampler->tilted_walk ? 4 : sampler->plan->levels;
}

Status sampler_prepare(Sampler *sampler, const double *state, Piece piece) {
    size_t steps = sampler_steps(sampler, state, piece.attempt);
    if (steps == sampler->steps) return OK;
    arena_free(&sampler->grid);
    sampler->steps = 0;
    TRY(shocks_create(&sampler->grid, sampler_refinement(sampler) * steps,
                      sampler->tilted_walk ? tilted_components(sampler->tilted_walk)
                                           : walk_components(sampler->policy, sampler->tilted),
                      sampler->plan->settings.sampling == SAMPLING_SOBOL, &sampler->shocks));
    sampler->steps = steps;
    return OK;
}

void sampler_select(Sampler *sampler, size_t state_index, size_t bank) {
    sampler->stream.item = (uint32_t)state_index;
    sampler->stream.variant = (uint8_t)(sampler->first_variant + bank);
}

/* Scales the factors' loadings as they are at the state, and returns the weights times their
 * scales. */
static const double *scale_shocks(Sampler *sampler, const double *state) {
    const Model *model = sampler->policy->model;
    const Coefficients *at = formulas_at(model->problem, state);
    double *scaled = sampler->weights + model->assets;
    for (size_t i = 0; i < model->assets; i++) scaled[i] = at->scale[i] * sampler->weights[i];
    for (size_t j = 0; j < model->factors; j++)
        for (size_t i = 0; i <= j; i++)
            sampler->loading[1 + j][i] = at->factor_scale[j] * model->factor_root[j][i];
    return scaled;
}

void sampler_locate(Sampler *sampler, const double *state) {
    const Model *model = sampler->policy->model;
    size_t k = model->factors;
    int q = (int)model->brownians;
    double linear[1 + 2 * MAX_FACTORS], *own = sampler->basis + k * model->brownians;
    sampler->policy->act(sampler->policy, sampler->walk.pass, state, sampler->weights,
                         &sampler->rate);
    model_expose(model, model->problem->formulas ? scale_shocks(sampler, state) : sampler->weights,
                 linear, own);
    memcpy(sampler->loading[0], linear + control_shared(k), k * sizeof(double));
    double length = sampler->loading[0][k] = cblas_dnrm2(q, own, 1);
    for (int i = 0; i < q; i++) own[i] = length > 1e-150 ? own[i] / length : 0;
}

static void tally_walk(const Sampler *sampler, const Block *block) {
    const Walk *walk = &sampler->walk;
    size_t m = sampler->plan->costates;
    size_t fields = sampler->pathwise.want == WANT_HESSIAN  ? m + triangle_size(m)
                    : sampler->pathwise.want == WANT_REPLAY ? 2 * m
                                                            : m;
    DoubleField all = {0};
    for (size_t l = 0; l < walk->lanes; l++)
        all[l] = walk->state[PATH_LOG_WEALTH][l] + walk->state[PATH_GROWTH][l];
    for (size_t f = 0; f < fields; f++)
        for (size_t l = 0; l < walk->lanes; l++) all[l] += sampler->pathwise.gradient[f][l];
    size_t failed = 0;
    for (size_t copy = 0; copy < block->copies; copy++)
        for (size_t l = 0; l < block->count; l++) failed += !isfinite(all[copy * block->width + l]);
    block->tally->failed_paths += (double)failed;
    block->tally->path_steps += (double)(block->copies * block->count * walk->steps);
}

/* Richardson: the error of f(N) is c / N + O(1 / N^2), so that of 2 f(2N) - f(N) is O(1 / N^2).
 * The second level is then f(2N). Without extrapolation it lies past the limit by half
 * the error. */
void sampler_observe(Sampler *sampler, const Block *block, Purpose purpose, BlockWalk *walk,
                     size_t size) {
    size_t steps = sampler->steps;
    DoubleField *estimate = sampler->observed, *fine = estimate + size;
    sampler->draws->lanes = block->width;
    sampler->draws->stream = sampler->stream;
    sampler->draws->stream.purpose = purpose;
    SIMD(shocks_draw)(&sampler->shocks, sampler->draws);
    if (sampler->plan->levels == 2) {
        walk(sampler, block, 2 * steps, fine);
        tally_walk(sampler, block);
        SIMD(shocks_coarsen)(&sampler->shocks, block->width);
    }
    walk(sampler, block, steps, estimate);
    tally_walk(sampler, block);
    for (size_t f = 0; sampler->plan->levels == 2 && f < size; f++)
        for (size_t l = 0; l < block->count; l++) {
            if (sampler->plan->settings.extrapolate)
                estimate[f][l] = 2 * fine[f][l] - estimate[f][l];
            else
                fine[f][l] = 3 * fine[f][l] - 2 * estimate[f][l];
        }
}
