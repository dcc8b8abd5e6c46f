/* The formulas are in tilted.h. */
#include "portfolio/paths/tilted.h"

#include <string.h>

#include "core/simd/vector.h"
#include "portfolio/paths/formula_walk.h"

/* A node's fields on the tape, each `lanes` long. */
typedef struct {
    double *factors, *push, *growth, *rate, *weight;
} TapeNode;

static TapeNode tape_at(const TiltedWalk *walk, size_t j) {
    size_t lanes = walk->lanes, wide = walk->critic.model->factors * lanes;
    double *first = walk->fields + (walk->policy ? 0 : j) * (2 * wide + TAPE_SINGLES * lanes);
    double *singles = first + 2 * wide;
    return (TapeNode){.factors = first,
                      .push = first + wide,
                      .growth = singles + TAPE_GROWTH * lanes,
                      .rate = singles + TAPE_RATE * lanes,
                      .weight = singles + TAPE_WEIGHT * lanes};
}

INLINE Doubles normal_at(const TiltedWalk *walk, size_t component, size_t j, size_t l) {
    const float *normals = shocks_at(walk->shocks, component, j);
    size_t half = walk->lanes / 2;
    return l < half ? doubles_load(normals + l) : -doubles_load(normals + l - half);
}

/* out = R in, and out = R^T in. Either may work in place. */
INLINE void by_root(const Model *model, const Doubles *in, Doubles *out, const size_t k) {
    for (size_t i = k; i-- > 0;) {
        Doubles sum = {0};
        for (size_t j = 0; j <= i; j++) sum += model->factor_root[i][j] * in[j];
        out[i] = sum;
    }
}

INLINE void by_transposed_root(const Model *model, const Doubles *in, Doubles *out,
                               const size_t k) {
    for (size_t i = 0; i < k; i++) {
        Doubles sum = {0};
        for (size_t j = i; j < k; j++) sum += model->factor_root[j][i] * in[j];
        out[i] = sum;
    }
}

/* s = R^T (spread slope) */
INLINE void find_shift(const TiltedWalk *walk, const GridNode *node, size_t l, Doubles *shift,
                       const size_t k) {
    for (size_t i = 0; i < k; i++) shift[i] = node->spread[i] * DOUBLES(walk->critic.row[1 + i], l);
    by_transposed_root(walk->critic.model, shift, shift, k);
}

/* Only an actor that reads wealth needs it. Its shocks have the mean p e under the tilt. */
static void move_wealth(const TiltedWalk *walk, size_t j, size_t l, Doubles drift, Doubles variance,
                        const Doubles *normals) {
    size_t k = walk->critic.model->factors;
    DoubleField *control = walk->pass.control;
    double dt = 2 * walk->nodes[j].after;
    Doubles shock =
        doubles_sqrt(DOUBLES(control[control_own_variance(k)], l)) * normal_at(walk, k, j, l);
    for (size_t i = 0; i < k; i++) shock += DOUBLES(control[control_shared(k) + i], l) * normals[i];
    DOUBLES(walk->state[PATH_LOG_WEALTH], l) +=
        dt * (drift + walk->critic.model->utility.degree * variance / 2) + sqrt(dt) * shock;
}

/* From the point at which node j acted to that of the next. Leaves L at node j on the tape. */
INLINE void advance_lanes(const TiltedWalk *walk, size_t j, const size_t k) {
    const Model *model = walk->critic.model;
    const Market *market = &model->problem->market;
    const GridNode *node = &walk->nodes[j];
    const TapeNode tape = tape_at(walk, j);
    const double p = model->utility.degree;
    DoubleField *control = walk->pass.control, *factors = walk->state + PATH_FACTORS;
    for (size_t l = 0, lanes = walk->lanes; l < lanes; l += DOUBLE_LANES) {
        Doubles rate = DOUBLES(tape.rate, l) = DOUBLES(control[control_rate(k)], l);
        Doubles growth = market->rate + DOUBLES(control[CONTROL_PREMIUM], l) - rate;
        Doubles variance = DOUBLES(control[control_own_variance(k)], l);
        Doubles drift[MAX_FACTORS], shock[MAX_FACTORS];
        for (size_t i = 0; i < k; i++) {
            Doubles y = DOUBLES(tape.factors, i * lanes + l) = DOUBLES(factors[i], l);
            Doubles push = DOUBLES(tape.push, i * lanes + l) =
                DOUBLES(control[CONTROL_PUSH + i], l);
            Doubles loading = DOUBLES(control[control_shared(k) + i], l);
            growth += push * y;
            variance += loading * loading;
            drift[i] = p * loading;
        }
        growth -= (1 - p) / 2 * variance;
        Doubles total = DOUBLES(tape.growth, l) =
            DOUBLES(walk->state[PATH_GROWTH], l) + node->before * growth;
        if (j == walk->steps) continue;
        find_shift(walk, node, l, shock, k);
        for (size_t i = 0; i < k; i++) {
            Doubles normal = normal_at(walk, i, j, l);
            total -= shock[i] * (normal + p / 2 * shock[i]);
            shock[i] = normal + p * shock[i];
        }
        DOUBLES(walk->state[PATH_GROWTH], l) = total + node->after * growth;
        if (tilted_components(walk) > k) move_wealth(walk, j, l, growth, variance, shock);
        by_root(model, drift, drift, k);
        by_root(model, shock, shock, k);
        for (size_t i = 0; i < k; i++) {
            Doubles y = DOUBLES(factors[i], l) - market->long_run_mean[i] + node->after * drift[i] +
                        node->before * (drift[i] - DOUBLES(walk->drift[i], l));
            DOUBLES(factors[i], l) = market->long_run_mean[i] + node->decay[i] * y +
                                     node->spread[i] * shock[i] + node->after * drift[i];
            DOUBLES(walk->drift[i], l) = drift[i];
        }
    }
}

/* Leaves the term's weight in `weight`. */
static void add_term(const TiltedWalk *walk, const double *log_amount, double discount,
                     double *weight) {
    const Utility *utility = &walk->critic.model->utility;
    utility->marginal(utility, log_amount, discount, weight, walk->lanes);
    EACH_DOUBLES (l, walk->lanes) {
        DOUBLES(walk->price, l) += DOUBLES(weight, l);
        DOUBLES(walk->value, l) +=
            utility->degree == 0 ? discount * DOUBLES(log_amount, l) : DOUBLES(weight, l);
    }
}

/* A policy that is this same network's QP need not run the network again. */
static bool acts_apart(const TiltedWalk *walk) {
    const Critic *critic = walk->critic.critic;
    return walk->policy && (walk->policy->critic != critic || !critic->net.layers);
}

void SIMD(tilted_forward)(TiltedWalk *walk, const Shocks *shocks) {
    const Investor *investor = &walk->critic.model->problem->investor;
    size_t k = walk->critic.model->factors, lanes = walk->lanes;
    DoubleField *factors = walk->state + PATH_FACTORS;
    walk->shocks = shocks;
    if (walk->formulas) {
        SIMD(formula_walk_forward)(walk);
        return;
    }
    for (size_t j = 0; j <= walk->steps; j++) {
        const GridNode *node = &walk->nodes[j];
        if (acts_apart(walk)) {
            SIMD(critic_forward)(&walk->critic, factors, walk->horizons[j], lanes);
            walk->policy->control(walk->policy, &walk->pass, walk->state, walk->horizons[j], lanes,
                                  false);
        } else {
            SIMD(critic_control)
            (&walk->critic, factors, walk->horizons[j], walk->pass.control, lanes,
             walk->policy ? NULL : walk->slopes + j * lanes, NULL);
        }
        if (k == 1)
            advance_lanes(walk, j, 1);
        else
            advance_lanes(walk, j, k);
        if (!investor->consumes) continue;
        TapeNode tape = tape_at(walk, j);
        EACH_DOUBLES (l, lanes)
            DOUBLES(walk->work[0], l) =
                DOUBLES(tape.growth, l) + doubles_log(DOUBLES(tape.rate, l));
        add_term(walk, walk->work[0], node->discount * (node->before + node->after), tape.weight);
    }
    add_term(walk, tape_at(walk, walk->steps).growth,
             investor->bequest * walk->nodes[walk->steps].discount, walk->work[0]);
}

/* The pass back divides every gradient by `price`, the sum of the later terms' weights, which is
 * J's gradient in L. walk->gradient is then that of the factors before the node acts, and `ahead`
 * that of the point at which it acts. */
typedef struct {
    double *price;
    DoubleField *row, *residual, *ahead, *sample;
} ReverseFields;

/* Back over the shock after node j, and over the node's term. `residual` gets the gradient of e
 * beyond what the QP has already allowed for; it vanishes with the critic's error. */
INLINE void reverse_lanes(const TiltedWalk *walk, size_t j, const ReverseFields *back,
                          const size_t k) {
    const Model *model = walk->critic.model;
    const Investor *investor = &model->problem->investor;
    const GridNode *node = &walk->nodes[j];
    const TapeNode tape = tape_at(walk, j);
    const double p = model->utility.degree, width = node->before + node->after;
    const double hedging = critic_hedging(&walk->critic);
    for (size_t l = 0, lanes = walk->lanes; l < lanes; l += DOUBLE_LANES) {
        Doubles later = doubles_of(1), shift[MAX_FACTORS], pull[MAX_FACTORS];
        if (investor->consumes) {
            Doubles price = DOUBLES(back->price, l) + DOUBLES(tape.weight, l),
                    rate = DOUBLES(tape.rate, l);
            later = DOUBLES(back->price, l) / price;
            DOUBLES(back->price, l) = price;
            Doubles by_rate = 1 - later - rate * (node->before + node->after * later);
            Longs inside = (Longs)(rate > investor->min_rate) & (Longs)(rate < investor->max_rate);
            DOUBLES(back->row[0], l) = doubles_select(inside, by_rate / (p - 1), doubles_of(0));
        }
        Doubles growth = node->before + node->after * later;
        find_shift(walk, node, l, shift, k);
        for (size_t i = 0; i < k; i++) pull[i] = node->spread[i] * DOUBLES(walk->gradient[i], l);
        by_transposed_root(model, pull, pull, k);
        for (size_t i = 0; i < k && j < walk->steps; i++)
            shift[i] = later * (p * (pull[i] - shift[i]) - normal_at(walk, i, j, l));
        by_root(model, shift, shift, k);
        for (size_t i = 0; i < k; i++) {
            Doubles after = DOUBLES(walk->gradient[i], l) *= later * node->decay[i];
            DOUBLES(back->row[1 + i], l) = node->spread[i] * shift[i];
            pull[i] = width * after + node->after * later * DOUBLES(back->ahead[i], l) -
                      hedging * growth * DOUBLES(walk->critic.row[1 + i], l);
            DOUBLES(back->ahead[i], l) = growth * DOUBLES(tape.push, i * lanes + l);
        }
        by_transposed_root(model, pull, pull, k);
        for (size_t i = 0; i < k; i++) DOUBLES(back->residual[i], l) = p / (1 - p) * pull[i];
    }
}

/* Through the QP: one product with its face's slope. Leaves the part for the critic
 * in `residual`. */
INLINE void reverse_qp(const TiltedWalk *walk, size_t j, const ReverseFields *back,
                       const size_t k) {
    const Model *model = walk->critic.model;
    for (size_t l = 0; l < walk->lanes; l++) {
        Slope slope = walk->slopes[j * walk->lanes + l];
        double sum[2 * MAX_FACTORS];
        for (size_t f = 0; f < 2 * k; f++) sum[f] = 0;
        for (size_t i = 0; i < k; i++) {
            const float *row = slope + (control_shared(k) + i) * (1 + 2 * k) + CONTROL_PUSH;
            for (size_t f = 0; f < 2 * k; f++) sum[f] += back->residual[i][l] * row[f];
        }
        for (size_t i = 0; i < k; i++) {
            back->ahead[i][l] += sum[i];
            back->residual[i][l] = sum[k + i];
        }
    }
    EACH_DOUBLES (l, walk->lanes) {
        Doubles hedge[MAX_FACTORS];
        for (size_t i = 0; i < k; i++) hedge[i] = DOUBLES(back->residual[i], l);
        by_root(model, hedge, hedge, k);
        for (size_t i = 0; i < k; i++)
            DOUBLES(back->row[1 + i], l) +=
                model->utility.degree * critic_hedging(&walk->critic) * hedge[i];
    }
}

/* The gradients hold the whole of the node's work, so the part before the node is taken out. */
static void sample_row(const TiltedWalk *walk, size_t j, const ReverseFields *back) {
    const Model *model = walk->critic.model;
    const GridNode *node = &walk->nodes[j];
    const TapeNode tape = tape_at(walk, j);
    bool consumes = model->problem->investor.consumes;
    EACH_DOUBLES (l, walk->lanes) {
        Doubles share = doubles_of(1), price = DOUBLES(back->price, l);
        if (consumes)
            share -= node->before / (node->before + node->after) * DOUBLES(tape.weight, l) / price;
        DOUBLES(back->sample[0], l) = doubles_log(share * price / node->discount) -
                                      model->utility.degree * DOUBLES(tape.growth, l);
        for (size_t i = 0; i < model->factors; i++)
            DOUBLES(back->sample[1 + i], l) =
                (DOUBLES(walk->gradient[i], l) -
                 node->before * DOUBLES(tape.push, i * walk->lanes + l)) /
                share;
    }
}

void SIMD(tilted_backward)(TiltedWalk *walk, RowObserver *observer, void *context) {
    size_t k = walk->critic.model->factors, lanes = walk->lanes;
    if (walk->formulas) {
        SIMD(formula_walk_backward)(walk, observer, context);
        return;
    }
    DoubleField *work = walk->work, *factors = walk->state + PATH_FACTORS;
    ReverseFields back = {.price = work[0],
                          .row = work + 1,
                          .residual = work + 2 + k,
                          .ahead = work + 2 + 2 * k,
                          .sample = work + 2 + 3 * k};
    for (size_t i = 0; i < k; i++)
        EACH_DOUBLES (l, lanes)
            DOUBLES(walk->gradient[i], l) = DOUBLES(back.ahead[i], l) = doubles_of(0);
    EACH_DOUBLES (l, lanes) DOUBLES(back.row[0], l) = doubles_of(0);
    for (size_t j = walk->steps + 1; (k || observer) && j-- > 0;) {
        for (size_t i = 0; i < k; i++)
            memcpy(factors[i], tape_at(walk, j).factors + i * lanes, lanes * sizeof(double));
        SIMD(critic_forward)(&walk->critic, factors, walk->horizons[j], lanes);
        if (k == 1) {
            reverse_lanes(walk, j, &back, 1);
            reverse_qp(walk, j, &back, 1);
        } else {
            reverse_lanes(walk, j, &back, k);
            reverse_qp(walk, j, &back, k);
        }
        SIMD(critic_adjoint)(&walk->critic, back.row, back.ahead, lanes);
        for (size_t i = 0; i < k; i++)
            EACH_DOUBLES (l, lanes) DOUBLES(walk->gradient[i], l) += DOUBLES(back.ahead[i], l);
        if (!observer || j == walk->steps) continue;
        sample_row(walk, j, &back);
        observer(context, walk, back.sample);
    }
}
