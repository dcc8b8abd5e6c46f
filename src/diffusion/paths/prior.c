#include "diffusion/paths/prior.h"

Status prior_work_create(Arena *arena, const Diffusion *model, bool keeps, PriorWork *work) {
    *work = (PriorWork){.model = model, .keeps = keeps};
    if (diffusion_has_network(model)) {
        work->denoise = SIMD(prior_denoise_network);
        work->pull_back = SIMD(prior_pull_back_network);
        return timed_net_create(arena, model, &model->network.net, keeps, &work->network);
    }
    work->denoise = SIMD(prior_denoise_mixture);
    work->pull_back = SIMD(prior_pull_back_mixture);
    TRY(NEW(arena, work->shares, (keeps ? model->steps : 1) * model->components));
    return NEW(arena, work->scores, model->components);
}

size_t prior_work_bytes(const Diffusion *model) {
    return model->components * sizeof(SdeLanes) +
           net_hidden_units(&model->network.net) * SDE_LANES * sizeof(float);
}
