#include "diffusion/paths/prior.h"

static bool is_zero(const Net *net) {
    for (size_t i = net_offset(net, net->layers - 1); i < net_size(net); i++)
        if (net->parameters[i] != 0) return false;
    return true;
}

Status prior_work_create(Arena *arena, const Diffusion *model, bool keeps, PriorWork *work) {
    *work = (PriorWork){.model = model, .keeps = keeps};
    if (diffusion_has_network(model)) {
        work->denoise = SIMD(prior_denoise_network);
        work->pull_back = SIMD(prior_pull_back_network);
        size_t fields = keeps ? divide_up(model->steps, STEPS_A_FIELD) : 1;
        TRY(base_pass_create(arena, &model->network.base, &work->base));
        TRY(NEW(arena, work->base_terms, fields * base_pass_rows(&work->base)));
        TRY(timed_net_create(arena, model, &model->network.net, keeps, &work->network));
        work->network.silent = is_zero(&model->network.net);
        return OK;
    }
    work->denoise = SIMD(prior_denoise_mixture);
    work->pull_back = SIMD(prior_pull_back_mixture);
    TRY(NEW(arena, work->shares, (keeps ? model->steps : 1) * model->components));
    return NEW(arena, work->scores, model->components);
}

size_t prior_work_bytes(const Diffusion *model) {
    size_t base_rows = model->network.base.room * (model->dimension + 1);
    return model->components * sizeof(SdeLanes) + base_rows * sizeof(FloatField) / STEPS_A_FIELD +
           net_hidden_units(&model->network.net) * SDE_LANES * sizeof(float);
}
