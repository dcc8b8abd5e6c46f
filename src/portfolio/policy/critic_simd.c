#include "portfolio/policy/critic.h"

#include "core/simd/vector.h"
#include "portfolio/model/consumption.h"

/* A path this many reaches away has failed. It must not put a NaN in the others' gradient. */
static const double FURTHEST = 1e3;

static void fill_inputs(const CriticPass *pass, DoubleField *factors, double horizon,
                        size_t lanes) {
    const Critic *critic = pass->critic;
    size_t k = pass->model->factors;
    FloatField *input = pass->net.value[0];
    double share = horizon / critic->horizon;
    double late = log1p(horizon / critic->scales.end) / log1p(critic->horizon / critic->scales.end);
    double times[CRITIC_TIME_INPUTS] = {share, sqrt(share), late};
    for (size_t j = 0; j < k; j++)
        EACH_DOUBLES (l, lanes) {
            Doubles place = (DOUBLES(factors[j], l) - critic->centre[j]) * (1 / critic->reach[j]);
            Longs tame = (Longs)(place > -FURTHEST) & (Longs)(place < FURTHEST);
            doubles_store(input[j] + l, doubles_select(tame, place, doubles_of(0)));
        }
    for (size_t j = 0; j < CRITIC_TIME_INPUTS; j++)
        EACH_FLOATS (l, lanes) FLOATS(input[k + j], l) = floats_of((float)(2 * times[j] - 1));
}

static void row_by_network(CriticPass *pass, DoubleField *factors, double horizon, size_t lanes) {
    const Critic *critic = pass->critic;
    const Model *model = pass->model;
    pass->units[0] = model->utility.degree * critic->unit[0] * horizon;
    for (size_t j = 0; j < model->factors; j++) {
        double kappa = model->problem->market.mean_reversion[j];
        pass->units[1 + j] =
            critic->unit[1 + j] * (kappa > 0 ? -expm1(-kappa * horizon) / kappa : horizon);
    }
    fill_inputs(pass, factors, horizon, lanes_padded(lanes));
    SIMD(net_forward)(&critic->net, &pass->net, lanes);
    for (size_t f = 0; f < model->costates; f++)
        EACH_DOUBLES (l, lanes)
            DOUBLES(pass->row[f], l) +=
                pass->units[f] * doubles_load(pass->net.value[critic->net.layers][f] + l);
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

void SIMD(critic_control)(CriticPass *pass, DoubleField *factors, double horizon,
                          DoubleField *control, size_t lanes, Slope *slopes, double *weights) {
    const Model *model = pass->model;
    const Investor *investor = &model->problem->investor;
    size_t k = model->factors;
    double tolerance = 1 / investor->risk_aversion;
    SIMD(critic_forward)(pass, factors, horizon, lanes);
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
    SIMD(faces_solve)(pass->faces, pass->terms, control, lanes, slopes, weights);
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
