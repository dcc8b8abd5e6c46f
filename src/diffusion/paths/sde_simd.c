#include "diffusion/paths/sde.h"

#include "core/simd/vector.h"

void SIMD(sde_steer)(const Sde *sde, size_t k) {
    const Diffusion *model = sde->model;
    SdeLanes *shares = sde_shares(sde, k);
    SIMD(mixture_shares)(model, k, sde_state(sde, k), shares);
    SIMD(mixture_multiply)
    (model->means, model->components, model->dimension, true, shares, sde->mean);
    if (sde->steering.act) sde->steering.act(sde->steering.context, sde, k);
}

/* X' = carry X + pull m + sigma (h u + sqrt(h) xi),  log omega -= sqrt(h) u.xi + h |u|^2 / 2 */
void SIMD(sde_step)(const Sde *sde, size_t k) {
    TimeNode node = sde->model->nodes[k];
    double h = sde->model->step, root = sqrt(h);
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

/* r = constant + x.(l + grad r) / 2, which is not finite if any coordinate is not. */
void SIMD(sde_finish)(const Sde *sde) {
    const Diffusion *model = sde->model;
    SdeLanes *x = sde_state(sde, model->process.steps);
    SIMD(mixture_reward_gradient)(model, x, sde->adjoint);
    EACH_DOUBLES (l, SDE_LANES) {
        Doubles reward = doubles_of(model->constant);
        for (size_t j = 0; j < model->dimension; j++)
            reward += DOUBLES(x[j], l) * (model->linear[j] + DOUBLES(sde->adjoint[j], l)) / 2;
        DOUBLES(sde->reward, l) = reward;
        DOUBLES(sde->log_weight, l) += reward;
    }
}

/* h (du/dx)^T (sigma a - u) */
static void find_feedback(const Sde *sde, size_t k) {
    double h = sde->model->step, sigma = sde->model->nodes[k].sigma;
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
    SIMD(mixture_derivative)(sde->model, k, sde_shares(sde, k), adjoint, sde->scores, work);
    for (size_t j = 0, d = sde->model->dimension; j < d; j++)
        EACH_DOUBLES (l, SDE_LANES) {
            Doubles lean = node.carry * DOUBLES(adjoint[j], l) + node.pull * DOUBLES(work[j], l);
            DOUBLES(adjoint[j], l) = full ? lean + DOUBLES(sde->feedback[j], l) : lean;
        }
}
