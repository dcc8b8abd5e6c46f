#include "portfolio/paths/pathwise.h"

Status pathwise_create(Arena *arena, const Policy *policy, Graph graph, Pathwise *pathwise) {
    size_t m = policy->model->costates;
    *pathwise = (Pathwise){.costates = m, .graph = graph};
    TRY(NEW(arena, pathwise->gradient, m + triangle_size(m)));
    pathwise->extra = pathwise->gradient + m;
    if (graph == FIXED_LATENT) {
        TRY(NEW(arena, pathwise->sensitivity, m));
        return NEW(arena, pathwise->gap, m);
    }
    TRY(NEW(arena, pathwise->jets, JET_SIZE * triangle_size(m)));
    TRY(policy_pass_create(arena, policy, &pathwise->first));
    return policy_pass_create(arena, policy, &pathwise->second);
}

void pathwise_finish(Pathwise *pathwise, Want want, Walk *walk, const Shocks *shocks,
                     size_t width) {
    bool feedback = pathwise->graph == FEEDBACK;
    pathwise->want = want;
    for (size_t j = 0; j < MAX_FACTORS; j++) pathwise->decay[j] = 1;
    Observer observer =
        feedback ? SIMD(feedback_begin)(pathwise, walk) : SIMD(latent_begin)(pathwise, walk);
    walk->differentiated = feedback;
    SIMD(walk_finish)(walk, shocks, width, &observer);
    walk->differentiated = false;
    if (feedback) SIMD(feedback_end)(pathwise, walk->lanes);
}
