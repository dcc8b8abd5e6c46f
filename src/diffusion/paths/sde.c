#include "diffusion/paths/sde.h"

#include <math.h>

/* The sequence of X_0's normals. The shocks' sequences count draws from 0. */
static const uint32_t START_SEQUENCE = UINT32_MAX;

Status sde_create(Arena *arena, const Diffusion *model, Steering steering, bool keeps, Sde *sde) {
    *sde = (Sde){.model = model, .steering = steering, .keeps = keeps};
    size_t d = model->dimension, nodes = keeps ? model->steps + 1 : 1;
    SdeLanes **vectors[] = {&sde->mean, &sde->control, &sde->adjoint, &sde->work, &sde->feedback};
    for (size_t i = 0; i < LENGTH(vectors); i++) TRY(NEW(arena, *vectors[i], d));
    TRY(NEW(arena, sde->states, nodes * d));
    TRY(prior_work_create(arena, model, keeps, &sde->prior));
    TRY(reward_work_create(arena, model, &sde->payoff));
    TRY(frame_create(arena, model, &sde->frame));
    TRY(NEW(arena, sde->scores, model->components));
    TRY(NEW(arena, sde->reward, SDE_LANES));
    TRY(NEW(arena, sde->log_weight, SDE_LANES));
    size_t rows = (nodes + SDE_STEPS_A_DRAW) * d;
    TRY(NEW(arena, sde->shocks, rows));
    TRY(NEW(arena, sde->shock_rows, rows));
    for (size_t i = 0; i < rows; i++) sde->shock_rows[i] = sde->shocks[i];
    return NEW(arena, sde->draws, 1);
}

void sde_begin(const Sde *sde, RandomStream stream, size_t first_path) {
    sde->draws->stream = stream;
    sde->draws->lanes = SDE_LANES;
    for (size_t l = 0; l < SDE_LANES; l++) {
        sde->draws->point[l] = (uint32_t)(first_path + l);
        sde->log_weight[l] = 0;
    }
}

static void draw(const Sde *sde, uint32_t sequence, size_t first_row, size_t rows) {
    for (size_t l = 0; l < SDE_LANES; l++) sde->draws->sequence[l] = sequence;
    SIMD(normals_draw)(sde->draws, rows, sde->shock_rows + first_row);
}

void sde_draw_start(const Sde *sde) {
    const Diffusion *model = sde->model;
    size_t d = model->dimension;
    bool own = !model->initial_mean;
    double scale = own ? model->nodes->alpha : 1;
    double spread = own ? sqrt(model->nodes->variance) : model->initial_std;
    RandomStream choices = sde->draws->stream;
    choices.variant++;
    draw(sde, START_SEQUENCE, 0, d);
    SdeLanes uniforms = {0};
    for (size_t l = 0; model->components > 1 && l < SDE_LANES; l++)
        uniforms[l] = random_uniform(choices, sde->draws->point[l]);
    if (sde->steering.start) {
        sde->steering.start(sde->steering.context, sde, uniforms);
        return;
    }
    for (size_t l = 0; l < SDE_LANES; l++) {
        size_t i = diffusion_pick_component(model->weights, model->components, uniforms[l]);
        const double *centre = own ? model->means + i * d : model->initial_mean;
        for (size_t j = 0; j < d; j++)
            sde->states[j][l] = scale * centre[j] + spread * sde->shocks[j][l];
    }
}

void sde_place(const Sde *sde, size_t k, const double *x) {
    for (size_t j = 0; j < sde->model->dimension; j++)
        for (size_t l = 0; l < SDE_LANES; l++) sde_state(sde, k)[j][l] = x[j];
}

void sde_simulate(const Sde *sde, size_t first) {
    const Diffusion *model = sde->model;
    for (size_t k = first; k < model->steps; k++) {
        size_t into_draw = k % SDE_STEPS_A_DRAW;
        if (model->process.noise != NOISE_ZERO && (k == first || into_draw == 0))
            draw(sde, (uint32_t)(k / SDE_STEPS_A_DRAW), sde_shock_row(sde, k - into_draw),
                 SDE_STEPS_A_DRAW * model->dimension);
        SIMD(sde_steer)(sde, k);
        SIMD(sde_step)(sde, k);
    }
    SIMD(sde_finish)(sde);
}

void sde_copy_data(const Sde *sde, double *rows) {
    size_t columns = sde->model->columns;
    for (size_t l = 0; l < SDE_LANES; l++)
        for (size_t j = 0; j < columns; j++) rows[l * columns + j] = sde->payoff.data[j][l];
}
