#include "portfolio/paths/tilted.h"

#include <math.h>

#include "portfolio/paths/formula_walk.h"
#include "portfolio/paths/grid.h"

/* With fewer, a saver's wealth crosses a limit's reach within a step. */
enum { LEAST_TWIN_STEPS = 12 };

static void free_tape(void *walk) {
    arena_free(&((TiltedWalk *)walk)->tape);
}

static Status create(Arena *arena, const Model *model, const Critic *critic, const Policy *policy,
                     SchemeKind kind, TiltedWalk **made) {
    size_t k = model->factors;
    TRY(NEW(arena, *made, 1));
    TiltedWalk *walk = *made;
    walk->policy = policy;
    TRY(arena_defer(arena, free_tape, walk));
    TRY(model->problem->formulas ? formula_walk_create(arena, model, critic, kind, walk)
                                 : critic_pass_create(arena, model, critic, &walk->critic));
    TRY(policy ? policy_pass_create(arena, policy, &walk->pass)
               : NEW(arena, walk->pass.control, control_size(k)));
    TRY(NEW(arena, walk->state, PATH_FACTORS + k));
    TRY(NEW(arena, walk->drift, k));
    TRY(NEW(arena, walk->work, 4 * (1 + k)));
    TRY(NEW(arena, walk->value, LANE_STRIDE));
    TRY(NEW(arena, walk->price, LANE_STRIDE));
    return NEW(arena, walk->gradient, k);
}

Status tilted_create(Arena *arena, const Model *model, const Critic *critic, const Policy *policy,
                     TiltedWalk **made) {
    return create(arena, model, critic, policy, SCHEME_ADJOINT, made);
}

Status tilted_create_of_kind(Arena *arena, const Model *model, const Critic *critic,
                             SchemeKind kind, TiltedWalk **made) {
    return create(arena, model, critic, NULL, kind, made);
}

static Status grow_tape(TiltedWalk *walk) {
    size_t nodes = walk->steps + 1, kept = (walk->policy ? 1 : nodes) * MAX_LANES;
    arena_free(&walk->tape);
    walk->capacity = 0;
    TRY(NEW(&walk->tape, walk->horizons, nodes));
    TRY(NEW(&walk->tape, walk->nodes, nodes));
    TRY(NEW(&walk->tape, walk->fields, kept * (2 * walk->critic.model->factors + TAPE_SINGLES)));
    TRY(NEW(&walk->tape, walk->slopes, kept));
    walk->capacity = walk->steps;
    return OK;
}

static void fill_nodes(const TiltedWalk *walk) {
    const Problem *problem = walk->critic.model->problem;
    const double *left = walk->horizons;
    for (size_t j = 0; j <= walk->steps; j++) {
        GridNode *node = &walk->nodes[j];
        double dt = j < walk->steps ? left[j] - left[j + 1] : 0;
        node->before = j ? node[-1].after : 0;
        node->after = dt / 2;
        node->discount = exp(-problem->investor.discount * (left[0] - left[j]));
        for (size_t i = 0; i < problem->market.factors; i++) {
            double kappa = problem->market.mean_reversion[i], lost = -expm1(-kappa * dt);
            node->decay[i] = 1 - lost;
            node->spread[i] = sqrt(kappa > 0 ? lost * (2 - lost) / (2 * kappa) : dt);
        }
    }
}

static Status start_linear(TiltedWalk *walk, const double *state) {
    if (walk->steps > walk->capacity) TRY(grow_tape(walk));
    grid_fill(walk->critic.critic->scales, state[STATE_HORIZON], walk->steps, walk->horizons);
    fill_nodes(walk);
    return OK;
}

int tilted_order(const Model *model) {
    return !model->problem->formulas || model_has_twins(model) ? 2 : 1;
}

size_t tilted_least_steps(const Model *model) {
    const Formulas *formulas = model->problem->formulas;
    return formulas && formulas->break_count ? grid_least_steps(formulas->break_count) : 1;
}

size_t tilted_steps(const Model *model, const Critic *critic, double horizon) {
    size_t steps = grid_steps(critic->scales, horizon);
    return size_max(model_has_twins(model) ? size_max(steps, LEAST_TWIN_STEPS) : steps,
                    tilted_least_steps(model));
}

/* Where the critic reads a state's j-th factor, or after those its surplus. */
static double place_of(const Problem *problem, const double *state, size_t j) {
    if (j == problem->market.factors)
        return log(state[STATE_WEALTH] - formulas_at(problem, state)->floor);
    return problem->formulas->positive[j] ? log(state[STATE_FACTORS + j])
                                          : state[STATE_FACTORS + j];
}

/* Today's state is a small corner of a saver's ranges, yet the one that is certified. So half of
 * the lanes that start today start near it. */
void tilted_scatter(TiltedWalk *walk, RandomStream stream, size_t first) {
    const Critic *critic = walk->critic.critic;
    const Problem *problem = walk->critic.model->problem;
    size_t k = problem->market.factors, width = walk->lanes / 2;
    size_t size = tilted_components(walk);
    bool favours_today = walk->split && walk->horizons[0] == problem->investor.horizon;
    double today[MAX_STATE_SIZE];
    problem_today(problem, today);
    for (size_t j = 0; j < size; j++) {
        double *field = walk->state[j < k ? PATH_FACTORS + j : PATH_LOG_WEALTH];
        double near = favours_today ? place_of(problem, today, j) : 0;
        for (size_t l = 0; l < width; l++) {
            double share = random_uniform(stream, 1 + (first + l) * size + j);
            double place =
                j < k ? critic->centre[j] + critic->reach[j] * (3 * share - 1.5)
                      : log(critic->wealth[0]) * (1 - share) + log(critic->wealth[1]) * share;
            if (favours_today && l % 2)
                place = near + (j < k ? critic->reach[j] : 2) * (share - 0.5);
            field[l] = field[width + l] =
                j < k && problem->formulas && problem->formulas->positive[j] ? exp(place) : place;
        }
    }
}

Status tilted_start(TiltedWalk *walk, const double *state, size_t steps, size_t lanes) {
    walk->steps = steps;
    walk->lanes = lanes;
    TRY(walk->formulas ? formula_walk_start(walk, state) : start_linear(walk, state));
    if (walk->critic.faces) faces_restart(walk->critic.faces);
    if (walk->policy && walk->policy->restart) walk->policy->restart(&walk->pass);
    double log_wealth = log(walk->formulas ? walk->surplus : state[STATE_WEALTH]);
    for (size_t l = 0; l < lanes; l++) {
        walk->state[PATH_LOG_WEALTH][l] = log_wealth;
        walk->state[PATH_GROWTH][l] = walk->value[l] = walk->price[l] = 0;
        for (size_t j = 0; j < walk->critic.model->factors; j++) {
            walk->state[PATH_FACTORS + j][l] = state[STATE_FACTORS + j];
            walk->drift[j][l] = 0;
        }
    }
    return OK;
}
