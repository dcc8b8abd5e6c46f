#include "portfolio/policy/actor.h"

#include <math.h>

static Status prepare(Arena *arena, const Policy *policy, PolicyPass *pass) {
    const ActorPolicy *self = policy->self;
    ActorPass *work = NULL;
    TRY(NEW(arena, work, 1));
    pass->work = work;
    TRY(NEW(arena, work->parts, self->exposure.loadings.rows + self->exposure.own_root.rows));
    TRY(chart_pass_create(arena, &self->chart, &work->chart));
    TRY(fold_create(arena, &policy->actor->net, &work->fold));
    return net_pass_create(arena, &policy->actor->net, &work->net);
}

static void act_block(const Policy *policy, const PolicyPass *pass, const StateBlock *states,
                      double *weights, double *rates) {
    const ActorPolicy *self = policy->self;
    const ActorPass *work = pass->work;
    size_t n = self->chart.assets;
    _Alignas(64) DoubleField fields[PATH_FACTORS + MAX_FACTORS];
    for (size_t l = 0; l < lanes_padded(states->lanes); l++) {
        fields[PATH_LOG_WEALTH][l] = log(states->wealth[l]);
        for (size_t j = 0; j < policy->model->factors; j++)
            fields[PATH_FACTORS + j][l] = states->factors[j][l];
    }
    SIMD(actor_act)(policy, work, fields, states->horizon, states->lanes, false);
    for (size_t l = 0; l < states->lanes; l++) {
        for (size_t i = 0; i < n; i++) weights[l * n + i] = work->chart.action[i][l];
        rates[l] = self->chart.consumes ? work->chart.action[self->chart.outputs - 1][l] : 0;
    }
}

Status policy_from_actor(Arena *arena, const Model *model, const Actor *actor, Policy *policy) {
    ActorPolicy *self = NULL;
    TRY(NEW(arena, self, 1));
    *policy = (Policy){.model = model,
                       .actor = actor,
                       .reads_wealth = actor->reads_wealth,
                       .self = self,
                       .prepare = prepare,
                       .act = policy_act_in_block,
                       .act_block = act_block,
                       .control = SIMD(actor_control),
                       .tangent = SIMD(actor_tangent),
                       .adjoint = SIMD(actor_adjoint)};
    TRY(chart_create(arena, model->problem, actor, &self->chart));
    if (actor->net.activation == LEAKY_RELU)
        TRY(NEW(arena, self->jacobian, (actor->net.width[0] - 1) * self->chart.outputs));
    return exposure_create(arena, model, &self->exposure);
}
