#include "portfolio/paths/formula_walk.h"

#include <string.h>

#include "core/simd/vector.h"

/* A lane that has failed must not put a NaN in the others' gradient. */
INLINE Doubles tame(Doubles value) {
    return doubles_select((Longs)(value > -1e30) & (Longs)(value < 1e30), value, doubles_of(0));
}

static void read_critic(TiltedWalk *walk) {
    const FormulaWalk *own = walk->formulas;
    const Net *net = &walk->critic.critic->net;
    const NetPass *pass = &walk->critic.net;
    size_t lanes = lanes_padded(own->lanes);
    if (!net->layers) return;
    scheme_run(&own->scheme, PROGRAM_FEATURES, own->features, lanes);
    for (size_t f = 0; f < net->width[0]; f++)
        EACH_DOUBLES (l, lanes)
            doubles_store(pass->value[0][f] + l, tame(DOUBLES(own->features[f], l)));
    SIMD(net_forward)(net, pass, lanes);
    for (size_t f = 0; f < net_outputs(net); f++)
        EACH_DOUBLES (l, lanes)
            DOUBLES(own->heads[f], l) = doubles_load(pass->value[net->layers][f] + l);
}

void SIMD(formula_walk_decide)(TiltedWalk *walk, DoubleField *node, Slope *slopes,
                               double *weights) {
    const FormulaWalk *own = walk->formulas;
    read_critic(walk);
    scheme_run(&own->scheme, PROGRAM_TERMS, node + own->terms, own->lanes);
    if (own->stretched)
        stretched_solve(own->stretched, node + own->terms, node + own->exposures, own->lanes,
                        weights);
    else
        SIMD(faces_solve)
    (walk->critic.faces, node + own->terms, node + own->exposures, own->lanes, slopes, weights);
    scheme_bind(&own->scheme, GROUP_EXPOSURES, node + own->exposures);
}

/* Binds node j, and its normals: drawn, mirrored, and both again for the twins. */
static DoubleField *visit(const TiltedWalk *walk, size_t j) {
    FormulaWalk *own = walk->formulas;
    Scheme *scheme = &own->scheme;
    DoubleField *node = formula_walk_node(own, j);
    size_t half = walk->lanes / 2;
    memcpy(scheme->clock, own->clocks[j], sizeof(scheme->clock));
    scheme_bind(scheme, GROUP_STATE, node);
    scheme_bind(scheme, GROUP_TERMS, node + own->terms);
    scheme_bind(scheme, GROUP_EXPOSURES, node + own->exposures);
    scheme_bind(scheme, GROUP_TILT, node + own->tilt);
    for (size_t c = 0; j < walk->steps && c < scheme->count[GROUP_NORMALS]; c++)
        for (size_t first = 0; first < own->lanes; first += walk->lanes)
            EACH_DOUBLES (l, half) {
                Doubles normal = doubles_load(shocks_at(walk->shocks, c, j) + l);
                DOUBLES(own->normals[c], first + l) = normal;
                DOUBLES(own->normals[c], first + half + l) = -normal;
            }
    return node;
}

static void set_start(const TiltedWalk *walk) {
    const FormulaWalk *own = walk->formulas;
    size_t m = walk->critic.model->costates;
    for (size_t first = 0; first < own->lanes; first += walk->lanes)
        EACH_DOUBLES (l, walk->lanes) {
            Doubles start = DOUBLES(walk->state[PATH_LOG_WEALTH], l) + (first ? -1 : 1) * walk->gap;
            DOUBLES(own->tape[0], first + l) = doubles_of(0);
            if (own->scheme.carries_wealth) DOUBLES(own->tape[0], first + l) = doubles_exp(start);
            for (size_t f = 1; f < m; f++)
                DOUBLES(own->tape[f], first + l) = DOUBLES(walk->state[PATH_FACTORS + f - 1], l);
            DOUBLES(own->tape[m + SCHEME_WEIGHT], first + l) = doubles_of(1);
            DOUBLES(own->tape[m + SCHEME_VALUE], first + l) = doubles_of(0);
            if (own->scheme.kind != SCHEME_LEDGER) continue;
            DOUBLES(own->tape[m + SCHEME_DEFLATOR], l) = doubles_of(own->deflator);
            DOUBLES(own->tape[m + SCHEME_WORTH], l) = doubles_of(0);
        }
}

static void share_tilt(const TiltedWalk *walk, DoubleField *tilt) {
    const FormulaWalk *own = walk->formulas;
    scheme_run(&own->scheme, PROGRAM_TILT, tilt, own->lanes);
    for (size_t c = 0; c < own->scheme.count[GROUP_TILT]; c++)
        EACH_DOUBLES (l, walk->lanes)
            DOUBLES(tilt[c], l) = DOUBLES(tilt[c], walk->lanes + l) =
                (DOUBLES(tilt[c], l) + DOUBLES(tilt[c], walk->lanes + l)) / 2;
}

void SIMD(formula_walk_forward)(TiltedWalk *walk) {
    const FormulaWalk *own = walk->formulas;
    size_t m = walk->critic.model->costates, twin = own->lanes - walk->lanes;
    set_start(walk);
    for (size_t j = 0; j < walk->steps; j++) {
        DoubleField *node = visit(walk, j);
        SIMD(formula_walk_decide)
        (walk, node, own->scheme.kind == SCHEME_ADJOINT ? walk->slopes + j * own->lanes : NULL,
         NULL);
        if (own->scheme.twins) share_tilt(walk, node + own->tilt);
        scheme_run(&own->scheme, PROGRAM_STEP, formula_walk_node(own, j + 1), own->lanes);
    }
    visit(walk, walk->steps);
    scheme_run(&own->scheme, PROGRAM_END, own->adjoint, own->lanes);
    EACH_DOUBLES (l, walk->lanes)
        DOUBLES(walk->value, l) =
            (DOUBLES(own->adjoint[m], l) + DOUBLES(own->adjoint[m], twin + l)) / 2;
}

void SIMD(formula_walk_step)(TiltedWalk *walk, const Shocks *shocks, size_t j, double horizon,
                             double dt) {
    FormulaWalk *own = walk->formulas;
    Scheme *scheme = &own->scheme;
    scheme->clock[CLOCK_NOW] = scheme->model->problem->investor.horizon - horizon;
    scheme->clock[CLOCK_STEP] = dt;
    scheme->clock[CLOCK_AFTER] = horizon < 1.5 * dt ? dt : dt / 2;
    scheme_bind(scheme, GROUP_STATE, formula_walk_node(own, j));
    for (size_t c = 0; c < scheme->count[GROUP_NORMALS]; c++)
        EACH_DOUBLES (l, own->lanes)
            DOUBLES(own->normals[c], l) = doubles_load(shocks_at(shocks, c, j) + l);
    SIMD(formula_walk_decide)(walk, formula_walk_node(own, j), NULL, NULL);
    scheme_run(scheme, PROGRAM_STEP, formula_walk_node(own, j + 1), own->lanes);
    scheme->clock[CLOCK_BEFORE] = dt - scheme->clock[CLOCK_AFTER];
}

/* On a face, u.Sigma u changes by 2 z.d(V u), and V u by the slope. */
static void reverse_qp(const TiltedWalk *walk, DoubleField *node, const Slope *slopes) {
    const FormulaWalk *own = walk->formulas;
    DoubleField *back = own->partial[0] + own->scheme.count[GROUP_PARTIAL];
    size_t p = own->scheme.basis.size;
    if (own->stretched) {
        stretched_adjoint(own->stretched, node + own->terms, back, own->terms_back, own->lanes);
        return;
    }
    for (size_t r = 0; r < p; r++)
        EACH_DOUBLES (l, own->lanes)
            DOUBLES(back[r], l) += 2 * DOUBLES(node[own->terms + r], l) * DOUBLES(back[p], l);
    for (size_t r = 0; r < p; r++)
        for (size_t l = 0; l < own->lanes; l++) {
            double sum = 0;
            for (size_t c = 0; c < p; c++) sum += slopes[l][r * p + c] * back[c][l];
            own->terms_back[r][l] = sum;
        }
}

/* Utility may be far outside the range of a float, so each lane goes back in its own unit. */
static void reverse_network(TiltedWalk *walk) {
    const FormulaWalk *own = walk->formulas;
    const Net *net = &walk->critic.critic->net;
    const NetPass *back = &walk->critic.back;
    DoubleField *heads = own->partial[1] + walk->critic.model->costates;
    _Alignas(64) DoubleField unit;
    EACH_DOUBLES (l, own->lanes) {
        Doubles size = doubles_of(1e-300);
        for (size_t f = 0; f < net_outputs(net); f++)
            size += (Doubles)((Longs)DOUBLES(heads[f], l) & INT64_MAX);
        DOUBLES(unit, l) = size;
        size = 1 / size;
        for (size_t f = 0; f < net_outputs(net); f++)
            doubles_store(back->value[net->layers][f] + l, DOUBLES(heads[f], l) * size);
    }
    SIMD(net_backward)(net, &walk->critic.net, back, own->lanes, NULL);
    for (size_t f = 0; f < net->width[0]; f++)
        EACH_DOUBLES (l, own->lanes)
            DOUBLES(own->features[f], l) = DOUBLES(unit, l) * doubles_load(back->value[0][f] + l);
}

static void observe(TiltedWalk *walk, RowObserver *observer, void *context) {
    const FormulaWalk *own = walk->formulas;
    const Scheme *scheme = &own->scheme;
    size_t bytes = walk->lanes * sizeof(double);
    if (scheme->twins) scheme_run(scheme, PROGRAM_SAMPLE, own->sample, own->lanes);
    for (size_t f = 0; f < scheme->count[GROUP_TWIN]; f++) {
        memcpy(own->twin[f], own->sample[f] + walk->lanes, bytes);
        memcpy(own->twin[f] + walk->lanes, own->sample[f], bytes);
    }
    scheme_run(scheme, PROGRAM_MISS, own->partial[1], own->lanes);
    observer(context, walk, own->partial[1]);
}

/* With twins, the derivative in wealth is put in units of the start's. */
static void read_start(const TiltedWalk *walk) {
    const FormulaWalk *own = walk->formulas;
    size_t twin = own->lanes - walk->lanes;
    for (size_t f = 0; f < walk->critic.model->costates; f++)
        EACH_DOUBLES (l, walk->lanes) {
            double half = (twin && !f ? walk->wealth : 1) / 2;
            Doubles above = DOUBLES(own->adjoint[f], l), below = DOUBLES(own->adjoint[f], twin + l);
            if (twin) DOUBLES(walk->split[f], l) = half * (above - below);
            if (f)
                DOUBLES(walk->gradient[f - 1], l) =
                    half * (above + below) / DOUBLES(walk->price, l);
            else
                DOUBLES(walk->price, l) = half * (above + below);
        }
}

void SIMD(formula_walk_backward)(TiltedWalk *walk, RowObserver *observer, void *context) {
    const FormulaWalk *own = walk->formulas;
    const Scheme *scheme = &own->scheme;
    for (size_t j = walk->steps; j-- > 0;) {
        DoubleField *node = visit(walk, j);
        read_critic(walk);
        scheme_run(scheme, PROGRAM_STEP_BACK, own->partial[0], own->lanes);
        reverse_qp(walk, node, walk->slopes + j * own->lanes);
        scheme_bind(scheme, GROUP_PARTIAL, own->partial[0]);
        scheme_run(scheme, PROGRAM_TERMS_BACK, own->partial[1], own->lanes);
        if (walk->critic.critic->net.layers) reverse_network(walk);
        scheme_bind(scheme, GROUP_PARTIAL, own->partial[1]);
        scheme_run(scheme, PROGRAM_FEATURES_BACK, own->adjoint, own->lanes);
        if (observer && j % own->stride == own->phase) observe(walk, observer, context);
    }
    read_start(walk);
}
