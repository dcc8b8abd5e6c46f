#include "diffusion/prior/reward.h"

Status diffusion_compile_reward(Arena *arena, Diffusion *model) {
    SCRATCH(scratch);
    Formula *outputs = NULL;
    size_t *variables = NULL, count = model->columns;
    TRY(NEW(&scratch, outputs, 1 + count));
    TRY(NEW(&scratch, variables, count));
    for (size_t j = 0; j < count; j++) variables[j] = j;
    outputs[0] = model->formula;
    TRY(formula_gradient(model->graph, outputs, &(Formula){FORMULA_ONE}, 1, variables, count,
                         outputs + 1));
    return formula_compile(arena, model->graph, outputs, 1 + count, NULL, 0, &model->program);
}

Status reward_work_create(Arena *arena, const Diffusion *model, RewardWork *work) {
    *work = (RewardWork){.model = model};
    TRY(NEW(arena, work->data, model->columns));
    if (!model->graph) return OK;
    TRY(NEW(arena, work->chart, model->columns + 1));
    TRY(NEW(arena, work->outputs, model->columns + 1));
    TRY(NEW(arena, work->inputs, model->columns));
    for (size_t j = 0; j < model->columns; j++) work->inputs[j] = work->data[j];
    return formula_work_new(arena, model->program, &work->formula);
}
