#include "diffusion/paths/sde.h"

#include "core/simd/vector.h"

enum { FACTORS_A_LOG = 16 }; /* too few for their product to underflow */

void SIMD(sde_steer)(const Sde *sde, size_t k) {
    sde->prior.denoise(&sde->prior, k, sde_state(sde, k), sde->mean);
    if (sde->steering.act) sde->steering.act(sde->steering.context, sde, k);
}

/* The deviation s of the optimal chain's shock along one direction, where the curvature is q:
 * s^2 = (1 + q left') / (1 + q left). */
typedef struct {
    Doubles deviation, inverse;
} ShockScale;

INLINE ShockScale shock_scale(const TimeNode *node, Doubles q) {
    Doubles before = 1 + q * node->left, after = 1 + q * node[1].left;
    Doubles share = 1 / doubles_sqrt(before * after);
    return (ShockScale){after * share, before * share};
}

/* Along each direction xi becomes s xi, and  log omega += log s + (1 - s^2) xi^2 / 2.  `along`
 * becomes the change in xi. The surrogate's value at the next node has the curvature
 * H = reach'^2 q / (1 + q left'),  so the shock moves the adjoint there by  -H sigma sqrt(h) s xi,
 * which is  (s - 1 / s) xi / (sigma sqrt(h)):  that goes to `levels`. Unless the frame is bent, all
 * lanes have the same s. */
INLINE void narrow_along(const Sde *sde, const TimeNode *node, const bool bent) {
    const RewardFrame *frame = &sde->frame;
    size_t rank = sde->model->surrogate.rank, span = bent ? DOUBLE_LANES : SDE_LANES;
    double gain = 1 / (node->sigma * sqrt(node->step));
    for (size_t first = 0; first < SDE_LANES; first += span) {
        Doubles product = doubles_of(1);
        for (size_t i = rank; i-- > 0;) {
            ShockScale scale = shock_scale(node, DOUBLES(frame->curvature[i], first));
            Doubles s = scale.deviation, log_product = {0};
            product *= s;
            if (i % FACTORS_A_LOG == 0) {
                log_product = doubles_log(product);
                product = doubles_of(1);
            }
            for (size_t l = first; l < first + span; l += DOUBLE_LANES) {
                Doubles xi = DOUBLES(frame->along[i], l);
                DOUBLES(sde->log_weight, l) += log_product + (1 - s * s) / 2 * xi * xi;
                DOUBLES(frame->along[i], l) = (s - 1) * xi;
                DOUBLES(frame->levels[i], l) = gain * (s - scale.inverse) * xi;
            }
        }
    }
}

static void narrow_shock(const Sde *sde, size_t k) {
    const RewardFrame *frame = &sde->frame;
    size_t d = sde->model->dimension;
    SdeLanes *work = sde->work;
    float(*shock)[SDE_LANES] = sde->shocks + sde_shock_row(sde, k);
    for (size_t j = 0; j < d; j++)
        EACH_DOUBLES (l, SDE_LANES) DOUBLES(work[j], l) = doubles_load(shock[j] + l);
    SIMD(frame_project)(frame, work);
    if (frame->directions)
        narrow_along(sde, &sde->model->nodes[k], true);
    else
        narrow_along(sde, &sde->model->nodes[k], false);
    SIMD(frame_spread)(frame, frame->along, work);
    for (size_t j = 0; j < d; j++)
        EACH_DOUBLES (l, SDE_LANES)
            doubles_store(shock[j] + l, doubles_load(shock[j] + l) + DOUBLES(work[j], l));
    if (sde->shock_effects) SIMD(frame_spread)(frame, frame->levels, sde->shock_effects + k * d);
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
