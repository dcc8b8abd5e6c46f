#include "diffusion/paths/frame.h"

Status frame_create(Arena *arena, const Diffusion *model, RewardFrame *frame) {
    size_t rank = model->surrogate.rank, d = model->dimension;
    *frame = (RewardFrame){.model = model};
    TRY(NEW(arena, frame->curvature, rank));
    TRY(NEW(arena, frame->along, rank));
    TRY(NEW(arena, frame->levels, rank));
    for (size_t i = 0; i < rank; i++)
        for (size_t l = 0; l < SDE_LANES; l++)
            frame->curvature[i][l] =
                model->surrogate.open[i] != 0 ? 0 : model->surrogate.curvature[i];
    if (model->dimension == model->columns || !rank) return OK;
    TRY(NEW(arena, frame->directions, rank * d));
    TRY(NEW(arena, frame->move, d));
    return NEW(arena, frame->point, d);
}
