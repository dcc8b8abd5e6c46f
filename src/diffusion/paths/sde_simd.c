#include "diffusion/paths/sde.h"

#include "core/simd/vector.h"

enum { FACTORS_A_LOG = 16 }; /* too few for their product to underflow */

void SIMD(sde_steer)(const Sde *sde, size_t k) {
    sde->prior.denoise(&sde->prior, k, sde_state(sde, k), sde->mean);
    if (sde->steering.act) sde->steering.act(sde->steering.context, sde, k);
}

/* The deviation s of the optimal chain's shock, along a direction of curvature q. */
INLINE Doubles narrowing(const TimeNode *node, Doubles q) {
    return doubles_sqrt((1 + q * node[1].left) / (1 + q * node->left));
}

/* The surrogate's value at node k + 1 has the curvature  H = reach'^2 q / (1 + q left'),  so the
 * shock moves lambda_{k+1} by  -H sigma sqrt(h) s U xi. Takes along = (s - 1) U xi, as narrow_shock
 * leaves it. Since s^2 - 1 = -q reach'^2 sigma^2 h / (1 + q left), that move is  along (s + 1) / (s
 * sigma sqrt(h)). */
static void note_shock_effect(const Sde *sde, size_t k) {
    const RewardFrame *frame = &sde->frame;
    const TimeNode *node = &sde->model->nodes[k];
    double scale = 1 / (node->sigma * sqrt(node->step));
    for (size_t i = 0; i < sde->model->surrogate.rank; i++)
        EACH_DOUBLES (l, SDE_LANES)
            DOUBLES(frame->along[i], l) *=
                scale * (1 + 1 / narrowing(node, DOUBLES(frame->curvature[i], l)));
    SIMD(frame_spread)(frame, sde->shock_effects + k * sde->model->dimension);
}

/* xi becomes s xi along each direction, and  log omega += log s + (1 - s^2) xi^2 / 2. */
static void narrow_shock(const Sde *sde, size_t k) {
    const RewardFrame *frame = &sde->frame;
    const TimeNode *node = &sde->model->nodes[k];
    size_t d = sde->model->dimension, rank = sde->model->surrogate.rank;
    float(*shock)[SDE_LANES] = sde->shocks + sde_shock_row(sde, k);
    for (size_t j = 0; j < d; j++)
        EACH_DOUBLES (l, SDE_LANES) DOUBLES(sde->work[j], l) = doubles_load(shock[j] + l);
    SIMD(frame_project)(frame, sde->work);
    EACH_DOUBLES (l, SDE_LANES) {
        Doubles product = doubles_of(1);
        for (size_t i = 0; i < rank; i++) {
            Doubles s = narrowing(node, DOUBLES(frame->curvature[i], l));
            Doubles xi = DOUBLES(frame->along[i], l);
            DOUBLES(sde->log_weight, l) += (1 - s * s) / 2 * xi * xi;
            DOUBLES(frame->along[i], l) = (s - 1) * xi;
            product *= s;
            if ((rank - 1 - i) % FACTORS_A_LOG) continue;
            DOUBLES(sde->log_weight, l) += doubles_log(product);
            product = doubles_of(1);
        }
    }
    SIMD(frame_spread)(frame, sde->work);
    for (size_t j = 0; j < d; j++)
        EACH_DOUBLES (l, SDE_LANES)
            doubles_store(shock[j] + l, doubles_load(shock[j] + l) + DOUBLES(sde->work[j], l));
    if (sde->shock_effects) note_shock_effect(sde, k);
}

/* X' = carry X + pull m + sigma (h u + sqrt(h) xi),  log omega -= sqrt(h) u.xi + h |u|^2 / 2 */
void SIMD(sde_step)(const Sde *sde, size_t k) {
    TimeNode node = sde->model->nodes[k];
    if (sde->steering.narrows && sde->model->surrogate.rank) narrow_shock(sde, k);
    double h = node.step, root = sqrt(h);
    SdeLanes *x = sde_state(sde, k), *next = sde_state(sde, k + 1);
    SdeLanes *mean = sde->mean, *control = sde->control;
    float(*shock)[SDE_LANES] = sde->shocks + sde_shock_row(sde, k);
    size_t d = sde->model->dimension;
    EACH_DOUBLES (l, SDE_LANES) {
        Doubles cost = {0};
        for (size_t j = 0; j < d; j++) {
            Doubles u = DOUBLES(control[j], l), noise = root * doubles_load(shock[j] + l);
            cost += u * (noise + h / 2 * u);
            DOUBLES(next[j], l) = node.carry * DOUBLES(x[j], l) + node.pull * DOUBLES(mean[j], l) +
                                  node.sigma * (h * u + noise);
        }
        DOUBLES(sde->log_weight, l) -= cost;
    }
}

void SIMD(sde_finish)(const Sde *sde) {
    SdeLanes *x = sde_state(sde, sde->model->steps);
    SIMD(reward_evaluate)(&sde->payoff, x, sde->reward, sde->adjoint);
    EACH_DOUBLES (l, SDE_LANES) DOUBLES(sde->log_weight, l) += DOUBLES(sde->reward, l);
}

void SIMD(sde_quiet_adjoint)(const Sde *sde, size_t k) {
    size_t d = sde->model->dimension;
    SdeLanes *effect = sde->shock_effects + k * d;
    for (size_t j = 0; j < d; j++)
        EACH_DOUBLES (l, SDE_LANES) DOUBLES(sde->adjoint[j], l) -= DOUBLES(effect[j], l);
}

/* h (du/dx)^T (sigma a - u) */
static void find_feedback(const Sde *sde, size_t k) {
    double h = sde->model->nodes[k].step, sigma = sde->model->nodes[k].sigma;
    SIMD(sde_steer)(sde, k);
    for (size_t j = 0; j < sde->model->dimension; j++)
        EACH_DOUBLES (l, SDE_LANES)
            DOUBLES(sde->feedback[j], l) =
                h * (sigma * DOUBLES(sde->adjoint[j], l) - DOUBLES(sde->control[j], l));
    sde->steering.pull_back(sde->steering.context, sde, k, sde->feedback);
}

/* lambda_k = (carry + pull M) lambda_{k+1}; the full adjoint adds the feedback. */
void SIMD(sde_step_back)(const Sde *sde, size_t k, bool full) {
    TimeNode node = sde->model->nodes[k];
    SdeLanes *adjoint = sde->adjoint, *work = sde->work;
    if (full) find_feedback(sde, k);
    sde->prior.pull_back(&sde->prior, k, adjoint, work);
    for (size_t j = 0, d = sde->model->dimension; j < d; j++)
        EACH_DOUBLES (l, SDE_LANES) {
            Doubles lean = node.carry * DOUBLES(adjoint[j], l) + node.pull * DOUBLES(work[j], l);
            DOUBLES(adjoint[j], l) = full ? lean + DOUBLES(sde->feedback[j], l) : lean;
        }
}
