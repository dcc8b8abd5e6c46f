#include "portfolio/paths/walk.h"

#include "core/simd/vector.h"

static void observe_term(Walk *walk, const Observer *observer) {
    const Investor *investor = &walk->policy->model->problem->investor;
    const double *rate = NULL;
    if (walk->step < walk->steps)
        rate = walk_pass(walk)->control[control_rate(walk->policy->model->factors)];
    walk->discount = exp(-investor->discount * walk->dt * (double)walk->step) *
                     (rate ? walk->dt : investor->bequest);
    EACH_DOUBLES (l, walk->lanes) {
        Doubles amount = DOUBLES(walk->state[PATH_GROWTH], l);
        if (rate) amount += doubles_log(DOUBLES(rate, l));
        DOUBLES(walk->log_amount, l) = amount;
    }
    const Utility *utility = &walk->policy->model->utility;
    utility->marginal(utility, walk->log_amount, walk->discount, walk->term_weight, walk->lanes);
    observer->term(observer->context, walk);
}

static void find_control(const Walk *walk) {
    const Policy *policy = walk->policy;
    const PolicyPass *pass = walk_pass(walk);
    size_t k = policy->model->factors;
    bool once = !walk->differentiated && (walk->alike || walk_components(policy, true) == 0);
    policy->control(policy, pass, walk->state, walk_horizon(walk), once ? 1 : walk->lanes,
                    walk->differentiated);
    for (size_t f = 0; once && f < control_size(k); f++) {
        Doubles value = doubles_of(pass->control[f][0]);
        EACH_DOUBLES (l, walk->lanes) DOUBLES(pass->control[f], l) = value;
    }
}

void SIMD(walk_step)(Walk *walk, const Observer *observer) {
    find_control(walk);
    if (observer && walk->policy->model->problem->investor.consumes) observe_term(walk, observer);
    if (observer && observer->step) observer->step(observer->context, walk);
    Step step = walk_present_step(walk);
    walk->dynamics->advance(&step);
    walk->alike = false;
    walk->step++;
}

void SIMD(walk_finish)(Walk *walk, const Shocks *shocks, size_t width, const Observer *observer) {
    while (walk->step < walk->steps) {
        walk_take_noise(walk, shocks, width);
        SIMD(walk_step)(walk, observer);
    }
    observe_term(walk, observer);
}
