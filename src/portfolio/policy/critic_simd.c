#include "portfolio/policy/critic.h"

#include <string.h>

#include "core/simd/vector.h"
#include "portfolio/model/consumption.h"

/* A path this many reaches away has failed. It must not put a NaN in the others' gradient. */
static const double FURTHEST = 1e3;

static void read_factors(const CriticPass *pass, DoubleField *factors, size_t lanes) {
    const Critic *critic = pass->critic;
    for (size_t j = 0; j < pass->model->factors; j++)
        EACH_DOUBLES (l, lanes_padded(lanes)) {
            Doubles place = (DOUBLES(factors[j], l) - critic->centre[j]) * (1 / critic->reach[j]);
            Longs tame = (Longs)(place > -FURTHEST) & (Longs)(place < FURTHEST);
            doubles_store(pass->net.value[0][j] + l, doubles_select(tame, place, doubles_of(0)));
        }
}

/* Sets pass->units, and the network's inputs of time. */
static void read_horizon(CriticPass *pass, double horizon, float *inputs) {
    const Critic *critic = pass->critic;
    const Model *model = pass->model;
    double share = horizon / critic->horizon;
    double late = log1p(horizon / critic->scales.end) / log1p(critic->horizon / critic->scales.end);
    double times[CRITIC_TIME_INPUTS] = {share, sqrt(share), late};
    for (size_t j = 0; j < CRITIC_TIME_INPUTS; j++) inputs[j] = (float)(2 * times[j] - 1);
    pass->units[0] = model->utility.degree * critic->unit[0] * horizon;
    for (size_t j = 0; j < model->factors; j++) {
        double kappa = model->problem->market.mean_reversion[j];
        pass->units[1 + j] =
            critic->unit[1 + j] * (kappa > 0 ? -expm1(-kappa * horizon) / kappa : horizon);
    }
}

static void row_by_network(CriticPass *pass, DoubleField *factors, double horizon, size_t lanes) {
    const Net *net = &pass->critic->net;
    size_t k = pass->model->factors;
    float times[CRITIC_TIME_INPUTS];
    read_horizon(pass, horizon, times);
    read_factors(pass, factors, lanes);
    for (size_t j = 0; j < CRITIC_TIME_INPUTS; j++)
        EACH_FLOATS (l, lanes_padded(lanes))
            FLOATS(pass->net.value[0][k + j], l) = floats_of(times[j]);
    SIMD(net_forward)(net, &pass->net, lanes);
    for (size_t f = 0; f <= k; f++)
        EACH_DOUBLES (l, lanes)
            DOUBLES(pass->row[f], l) +=
                pass->units[f] * doubles_load(pass->net.value[net->layers][f] + l);
}

/* As critic_forward with a network, where each lane has a horizon of its own. */
static void rows_at_states(CriticPass *pass, const StateBlock *states) {
    const Critic *critic = pass->critic;
    const Investor *investor = &pass->model->problem->investor;
    size_t k = pass->model->factors;
    _Alignas(64) DoubleField units[MAX_COSTATES];
    float times[CRITIC_TIME_INPUTS];
    double level = 0;
    for (size_t l = 0; l < lanes_padded(states->lanes); l++) {
        if (!l || states->horizon[l] != states->horizon[l - 1]) {
            read_horizon(pass, states->horizon[l], times);
            if (investor->consumes)
                level = certain_log_price(investor, critic->growth, states->horizon[l]);
        }
        for (size_t j = 0; j < CRITIC_TIME_INPUTS; j++) pass->net.value[0][k + j][l] = times[j];
        for (size_t f = 0; f <= k; f++) {
            units[f][l] = pass->units[f];
            pass->row[f][l] = f ? 0 : level;
        }
    }
    read_factors(pass, (DoubleField *)states->factors, states->lanes);
    SIMD(net_forward)(&critic->net, &pass->net, states->lanes);
    for (size_t f = 0; f <= k; f++)
        EACH_DOUBLES (l, states->lanes)
            DOUBLES(pass->row[f], l) +=
                DOUBLES(units[f], l) * doubles_load(pass->net.value[critic->net.layers][f] + l);
}

static void row_by_riccati(CriticPass *pass, DoubleField *factors, double horizon, size_t lanes) {
    size_t k = pass->model->factors;
    riccati_at(pass->riccati, horizon, pass->coefficients);
    for (size_t i = 0; i < k * (1 + k); i++) pass->coefficients[i] /= pass->model->utility.degree;
    for (size_t i = 0; i < k; i++) {
        const double *row = pass->coefficients + i * (1 + k);
        EACH_DOUBLES (l, lanes) {
            Doubles sum = doubles_of(row[0]);
            for (size_t j = 0; j < k; j++) sum += row[1 + j] * DOUBLES(factors[j], l);
            DOUBLES(pass->row[1 + i], l) = sum;
        }
    }
}

void SIMD(critic_forward)(CriticPass *pass, DoubleField *factors, double horizon, size_t lanes) {
    double level =
        certain_log_price(&pass->model->problem->investor, pass->critic->growth, horizon);
    for (size_t f = 0; f < pass->model->costates; f++)
        EACH_DOUBLES (l, lanes) DOUBLES(pass->row[f], l) = doubles_of(f ? 0 : level);
    if (pass->critic->net.layers) row_by_network(pass, factors, horizon, lanes);
    if (pass->riccati) row_by_riccati(pass, factors, horizon, lanes);
}

void SIMD(critic_adjoint)(CriticPass *pass, DoubleField *row_gradient, DoubleField *factor_gradient,
                          size_t lanes) {
    const Critic *critic = pass->critic;
    size_t k = pass->model->factors;
    for (size_t i = 0; pass->riccati && i < k; i++)
        for (size_t j = 0; j < k; j++)
            EACH_DOUBLES (l, lanes)
                DOUBLES(factor_gradient[j], l) +=
                    pass->coefficients[i * (1 + k) + 1 + j] * DOUBLES(row_gradient[1 + i], l);
    if (!critic->net.layers) return;
    for (size_t f = 0; f <= k; f++)
        EACH_DOUBLES (l, lanes)
            doubles_store(pass->back.value[critic->net.layers][f] + l,
                          pass->units[f] * DOUBLES(row_gradient[f], l));
    SIMD(net_backward)(&critic->net, &pass->net, &pass->back, lanes, NULL);
    for (size_t j = 0; j < k; j++)
        EACH_DOUBLES (l, lanes)
            DOUBLES(factor_gradient[j], l) +=
                doubles_load(pass->back.value[0][j] + l) * (1 / critic->reach[j]);
}

/* Without factors every lane has the first one's QP. */
static void solve_lanes(CriticPass *pass, DoubleField *control, size_t lanes, Slope *slopes,
                        double *weights) {
    size_t n = pass->model->assets, solved = pass->model->factors ? lanes : 1;
    SIMD(faces_solve)(pass->faces, pass->terms, control, solved, slopes, weights);
    if (solved == lanes) return;
    for (size_t f = 0; f <= control_own_variance(0); f++) {
        Doubles first = doubles_of(control[f][0]);
        EACH_DOUBLES (l, lanes) DOUBLES(control[f], l) = first;
    }
    for (size_t l = 1; slopes && l < lanes; l++) slopes[l] = slopes[0];
    for (size_t l = 1; weights && l < lanes; l++)
        memcpy(weights + l * n, weights, n * sizeof(double));
}

static void decode_row(CriticPass *pass, DoubleField *factors, DoubleField *control, size_t lanes,
                       Slope *slopes, double *weights) {
    const Model *model = pass->model;
    const Investor *investor = &model->problem->investor;
    size_t k = model->factors;
    double tolerance = 1 / investor->risk_aversion;
    EACH_DOUBLES (l, lanes) {
        DOUBLES(pass->terms[0], l) = doubles_of(tolerance);
        for (size_t i = 0; i < k; i++) {
            Doubles hedge = {0};
            for (size_t j = i; j < k; j++)
                hedge += model->factor_root[j][i] * DOUBLES(pass->row[1 + j], l);
            DOUBLES(pass->terms[1 + i], l) = tolerance * DOUBLES(factors[i], l);
            DOUBLES(pass->terms[1 + k + i], l) =
                tolerance * model->utility.degree * critic_hedging(pass) * hedge;
        }
    }
    solve_lanes(pass, control, lanes, slopes, weights);
    EACH_DOUBLES (l, lanes) {
        Doubles own = DOUBLES(control[control_own_variance(k)], l);
        for (size_t f = control_shared(k); f < control_own_variance(k); f++)
            own -= DOUBLES(control[f], l) * DOUBLES(control[f], l);
        DOUBLES(control[control_own_variance(k)], l) = doubles_clamp(own, 0, INFINITY);
        if (investor->consumes)
            DOUBLES(control[control_rate(k)], l) =
                doubles_clamp(doubles_exp(-tolerance * DOUBLES(pass->row[0], l)),
                              investor->min_rate, investor->max_rate);
    }
}

void SIMD(critic_control)(CriticPass *pass, DoubleField *factors, double horizon,
                          DoubleField *control, size_t lanes, Slope *slopes, double *weights) {
    SIMD(critic_forward)(pass, factors, horizon, lanes);
    decode_row(pass, factors, control, lanes, slopes, weights);
}

void SIMD(critic_act)(CriticPass *pass, const StateBlock *states, DoubleField *control,
                      double *weights) {
    rows_at_states(pass, states);
    decode_row(pass, (DoubleField *)states->factors, control, states->lanes, NULL, weights);
}
