#include "diffusion/paths/steering.h"

#include <math.h>

static Status prepare_network(Arena *arena, const Diffusion *model, SteeringWork *work) {
    TRY(NEW(arena, work->biases, work->steerer->net.width[1]));
    TRY(net_pass_create(arena, &work->steerer->net, &work->pass));
    TRY(net_pass_create(arena, &work->steerer->net, &work->back));
    TRY(NEW(arena, work->features, model->process.steps));
    for (size_t k = 0; k < model->process.steps; k++) {
        double t = model->nodes[k].time, angle = M_PI * t;
        double features[] = {t, sin(angle), cos(angle), sin(2 * angle), cos(2 * angle)};
        for (size_t i = 0; i < TIME_FEATURES; i++) work->features[k][i] = (float)features[i];
    }
    return OK;
}

Status sde_create_steered(Arena *arena, const Diffusion *model, const Steerer *steerer, bool keeps,
                          Sde *sde) {
    SteeringWork *work = NULL;
    TRY(NEW(arena, work, 1));
    work->steerer = steerer;
    TRY(sde_create(arena, model, (Steering){.context = work}, keeps, sde));
    if (steerer->kind == STEER_NONE) return OK;
    if (steerer->kind == STEER_TRAIN || steerer->kind == STEER_FILE) {
        sde->steering.act = SIMD(steering_network);
        sde->steering.pull_back = SIMD(steering_pull_back);
        return prepare_network(arena, model, work);
    }
    sde->steering.act =
        steerer->kind == STEER_EXACT ? SIMD(steering_exact) : SIMD(steering_guidance);
    TRY(NEW(arena, work->first, model->dimension));
    TRY(NEW(arena, work->second, model->dimension));
    TRY(NEW(arena, work->precision, model->dimension));
    return NEW(arena, work->squares, model->components);
}
