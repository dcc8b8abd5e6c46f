#include "portfolio/paths/formula_walk.h"

#include <math.h>
#include <string.h>

#include "portfolio/paths/grid.h"

/* The step, as a share of the horizon, at which the policy acts at one state. */
static const double INSTANT = 1e-8;

/* The twins' gap, times the steps. */
static const double WIDEST_GAP = 2;

static void set_instant(FormulaWalk *own, size_t j, double horizon) {
    double whole = own->scheme.model->problem->investor.horizon;
    own->scheme.clock[CLOCK_NOW] = whole - horizon;
    own->scheme.clock[CLOCK_STEP] = own->scheme.clock[CLOCK_AFTER] = INSTANT * whole;
    scheme_bind(&own->scheme, GROUP_STATE, formula_walk_node(own, j));
}

void formula_walk_place(TiltedWalk *walk, const double *state, size_t lanes) {
    FormulaWalk *own = walk->formulas;
    const Problem *problem = own->scheme.model->problem;
    double surplus = state[STATE_WEALTH] - formulas_at(problem, state)->floor;
    own->lanes = lanes;
    own->scheme.clock[CLOCK_BEFORE] = 0;
    for (size_t l = 0; l < lanes_padded(lanes); l++) {
        own->tape[0][l] = own->scheme.carries_wealth ? surplus : 0;
        for (size_t j = 0; j < problem->market.factors; j++)
            own->tape[1 + j][l] = state[STATE_FACTORS + j];
    }
    if (walk->critic.faces) faces_restart(walk->critic.faces);
}

/* The faces' home is where the myopic policy is today. */
static Status create_solver(Arena *arena, TiltedWalk *walk) {
    FormulaWalk *own = walk->formulas;
    const Scheme *scheme = &own->scheme;
    const Problem *problem = scheme->model->problem;
    const SchemeBasis *basis = &scheme->basis;
    double today[MAX_STATE_SIZE], home[MAX_FACE_SIZE];
    if (scheme->stretches)
        return stretched_create(
            arena, problem->market.covariance, &problem->mandate,
            (StretchedBasis){basis->rows, basis->size, basis->scale_of, basis->scale_count},
            &own->stretched);
    problem_today(problem, today);
    if (model_has_twins(scheme->model))
        today[STATE_WEALTH] = fmax(formulas_at(problem, today)->floor, 0) +
                              sqrt(walk->critic.critic->wealth[0] * walk->critic.critic->wealth[1]);
    formula_walk_place(walk, today, 1);
    set_instant(own, 0, today[STATE_HORIZON]);
    scheme_run(scheme, PROGRAM_TERMS, own->tape + own->terms, own->lanes);
    for (size_t r = 0; r < basis->size; r++) home[r] = own->tape[own->terms + r][0];
    TRY(faces_create(arena, problem->market.covariance, &problem->mandate, basis->rows, basis->size,
                     home, &walk->critic.faces));
    if (scheme->twins) faces_pair_lanes(walk->critic.faces);
    return OK;
}

static Status grow_tape(TiltedWalk *walk, size_t steps) {
    FormulaWalk *own = walk->formulas;
    arena_free(&walk->tape);
    walk->capacity = 0;
    TRY(NEW(&walk->tape, walk->horizons, steps + 1));
    TRY(NEW(&walk->tape, own->clocks, steps + 1));
    size_t kept = own->scheme.kind == SCHEME_ADJOINT ? steps : 1;
    TRY(NEW(&walk->tape, own->tape, (kept + 1) * own->node_size));
    TRY(NEW(&walk->tape, walk->slopes, kept * MAX_LANES));
    walk->capacity = steps;
    return OK;
}

static Status create_fields(Arena *arena, FormulaWalk *own) {
    const Scheme *scheme = &own->scheme;
    const size_t *count = scheme->count;
    own->terms = count[GROUP_STATE];
    own->exposures = own->terms + count[GROUP_TERMS];
    own->tilt = own->exposures + count[GROUP_EXPOSURES];
    own->node_size = own->tilt + count[GROUP_TILT];
    const struct {
        DoubleField **fields;
        SchemeGroup group;
    } bound[] = {{&own->features, GROUP_FEATURES_BACK},
                 {&own->heads, GROUP_HEADS},
                 {&own->normals, GROUP_NORMALS},
                 {&own->adjoint, GROUP_ADJOINT},
                 {&own->terms_back, GROUP_TERMS_BACK},
                 {&own->sample, GROUP_SAMPLE},
                 {&own->twin, GROUP_TWIN}};
    for (size_t i = 0; i < LENGTH(bound); i++) {
        TRY(NEW(arena, *bound[i].fields, count[bound[i].group] + 1));
        scheme_bind(scheme, bound[i].group, *bound[i].fields);
    }
    TRY(NEW(arena, own->partial[0], count[GROUP_PARTIAL] + count[GROUP_EXPOSURES]));
    return NEW(arena, own->partial[1], count[GROUP_PARTIAL]);
}

Status formula_walk_create(Arena *arena, const Model *model, const Critic *critic, SchemeKind kind,
                           TiltedWalk *walk) {
    TRY(NEW(arena, walk->formulas, 1));
    walk->critic = (CriticPass){.model = model, .critic = critic};
    TRY(scheme_create(arena, model, critic, kind, &walk->formulas->scheme));
    TRY(create_fields(arena, walk->formulas));
    TRY(grow_tape(walk, 1));
    if (walk->formulas->scheme.twins) TRY(NEW(arena, walk->split, model->costates));
    if (critic->net.layers) {
        TRY(net_pass_create(arena, &critic->net, &walk->critic.net));
        TRY(net_pass_create(arena, &critic->net, &walk->critic.back));
    }
    return create_solver(arena, walk);
}

/* Whether a coefficient jumps or bends with this horizon left, or the problem ends. */
static bool is_break(const Problem *problem, double left) {
    for (size_t i = 0; i < problem->formulas->break_count; i++)
        if (left == problem->investor.horizon - problem->formulas->breaks[i]) return true;
    return left == 0;
}

/* No flow is moved on to a break. Within a step the hazard is taken as level, at its mean by
 * Gauss's rule of two points. */
static void fill_clocks(const TiltedWalk *walk) {
    const Problem *problem = walk->critic.model->problem;
    double discount = 1, before = 0;
    for (size_t j = 0; j <= walk->steps; j++) {
        double *clock = walk->formulas->clocks[j], left = walk->horizons[j];
        double dt = j < walk->steps ? left - walk->horizons[j + 1] : 0, hazard = 0;
        clock[CLOCK_NOW] = problem->investor.horizon - left;
        for (int side = -1; problem->formulas->mortality != FORMULA_ZERO && side < 2; side += 2)
            hazard += formulas_mortality(problem->formulas,
                                         clock[CLOCK_NOW] + dt * (0.5 + side / sqrt(12))) /
                      2;
        double decay = (problem->investor.discount + hazard) * dt;
        clock[CLOCK_STEP] = dt;
        clock[CLOCK_BEFORE] = before;
        clock[CLOCK_AFTER] =
            j < walk->steps && is_break(problem, walk->horizons[j + 1]) ? dt : dt / 2;
        before = dt - clock[CLOCK_AFTER];
        clock[CLOCK_VALUING] = walk->formulas->valuing;
        clock[CLOCK_DISCOUNT] = discount;
        clock[CLOCK_FLOW] = discount * dt * (decay == 0 ? 1 : -expm1(-decay) / decay);
        clock[CLOCK_DEATHS] = hazard * clock[CLOCK_FLOW];
        discount *= exp(-decay);
    }
}

Status formula_walk_start(TiltedWalk *walk, const double *state) {
    FormulaWalk *own = walk->formulas;
    const Problem *problem = walk->critic.model->problem;
    const Formulas *formulas = problem->formulas;
    double breaks[MAX_JUMPS];
    if (walk->steps > walk->capacity) TRY(grow_tape(walk, walk->steps));
    for (size_t i = 0; i < formulas->break_count; i++)
        breaks[i] = problem->investor.horizon - formulas->breaks[formulas->break_count - 1 - i];
    grid_fill_broken(walk->critic.critic->scales, state[STATE_HORIZON], breaks,
                     formulas->break_count, walk->steps, walk->horizons);
    fill_clocks(walk);
    own->lanes = walk->lanes << own->scheme.twins;
    walk->wealth = state[STATE_WEALTH];
    walk->surplus = walk->wealth;
    if (formulas->floor != FORMULA_ZERO) walk->surplus -= formulas_at(problem, state)->floor;
    walk->gap = own->scheme.twins ? WIDEST_GAP / (double)walk->steps : 0;
    return OK;
}

/* Without limits the QP gives s u, as a share of the surplus. */
void formula_walk_act(TiltedWalk *walk, size_t j, double horizon, double *wealth, double *rates,
                      double *weights) {
    FormulaWalk *own = walk->formulas;
    const Model *model = own->scheme.model;
    DoubleField *node = formula_walk_node(own, j);
    const Coefficients *at = NULL;
    set_instant(own, j, horizon);
    SIMD(formula_walk_decide)(walk, node, NULL, weights);
    scheme_run(&own->scheme, PROGRAM_CONSUMPTION, own->adjoint, own->lanes);
    for (size_t l = 0; l < own->lanes; l++) {
        double state[MAX_STATE_SIZE] = {1, horizon};
        for (size_t f = 0; f < model->factors; f++) state[STATE_FACTORS + f] = node[1 + f][l];
        if (!at || !own->scheme.basis.limited) at = formulas_at(model->problem, state);
        double surplus = own->adjoint[1][l];
        wealth[l] = surplus + at->floor;
        rates[l] = own->adjoint[0][l] / wealth[l];
        for (size_t i = 0; !own->scheme.basis.limited && i < model->assets; i++)
            weights[l * model->assets + i] *= surplus / wealth[l] / at->scale[i];
    }
}

static Status prepare(Arena *arena, const Policy *policy, PolicyPass *pass) {
    TiltedWalk *walk = NULL;
    TRY(tilted_create_of_kind(arena, policy->model, policy->critic, SCHEME_REAL, &walk));
    pass->work = walk;
    return OK;
}

/* A scheme has one clock, so each run of states with one horizon goes through it together. */
static void act_block(const Policy *policy, const PolicyPass *pass, const StateBlock *states,
                      double *weights, double *rates) {
    const Model *model = policy->model;
    TiltedWalk *walk = pass->work;
    FormulaWalk *own = walk->formulas;
    for (size_t first = 0, end = 0; first < states->lanes; first = end) {
        double state[MAX_STATE_SIZE] = {0}, wealth[MAX_LANES];
        while (end < states->lanes && states->horizon[end] == states->horizon[first]) end++;
        state_block_get(states, first, model->factors, state);
        formula_walk_place(walk, state, end - first);
        double floor = end - first > 1 ? formulas_at(model->problem, state)->floor : 0;
        for (size_t l = 1; l < end - first; l++) {
            if (own->scheme.carries_wealth) own->tape[0][l] = states->wealth[first + l] - floor;
            for (size_t j = 0; j < model->factors; j++)
                own->tape[1 + j][l] = states->factors[j][first + l];
        }
        formula_walk_act(walk, 0, state[STATE_HORIZON], wealth, rates + first,
                         weights + first * model->assets);
    }
}

Status policy_from_formula_critic(const Model *model, const Critic *critic, Policy *policy) {
    *policy = (Policy){.model = model,
                       .critic = critic,
                       .prepare = prepare,
                       .act = policy_act_in_block,
                       .act_block = act_block};
    return OK;
}
