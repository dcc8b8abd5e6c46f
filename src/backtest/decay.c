#include "backtest/decay.h"

static const double MOST_PERSISTENT = 1 - 1e-6;

Status decay_create(Arena *arena, size_t assets, Decay *decay) {
    double **vectors[] = {&decay->mean, &decay->spread, &decay->counts, &decay->squares,
                          &decay->pairs};
    for (size_t v = 0; v < LENGTH(vectors); v++) TRY(NEW(arena, *vectors[v], assets));
    return OK;
}

/* f: the variance of the mean of `count` values of an AR(1), as a share of its own. */
static double mean_share(double rho, double count) {
    double gap = 1 - rho, gone = -expm1(count * log1p(-gap));
    return fmin((1 + rho - 2 * rho * gone / (gap * count)) / (gap * count), 1);
}

/* Half the mean squared step over the variance about the sample's mean is (1 - rho) / (1 - f).
 * Solving that for rho removes the bias that makes slow signals look fast. */
static double solve_persistence(double ratio, double count) {
    double low = 0, high = MOST_PERSISTENT;
    for (int round = 0; round < 50; round++) {
        double rho = (low + high) / 2;
        *(1 - rho > ratio * (1 - mean_share(rho, count)) ? &low : &high) = rho;
    }
    return low;
}

/* A signal's mean over a window is mostly luck. So the names' means are drawn towards their own
 * mean, by the share of their spread that luck explains. */
static void shrink_means(Decay *decay, size_t n) {
    double names = 0, centre = 0, excess = 0, *luck = decay->squares;
    for (size_t i = 0; i < n; i++) {
        if (decay->counts[i] == 0) continue;
        luck[i] = pow(decay->spread[i], 2) * mean_share(decay->persistence, decay->counts[i]);
        centre += (decay->mean[i] - centre) / ++names;
    }
    for (size_t i = 0; names > 1 && i < n; i++)
        if (decay->counts[i] > 0)
            excess += pow(decay->mean[i] - centre, 2) / (names - 1) - luck[i] / names;
    for (size_t i = 0; i < n; i++) {
        double pull = decay->counts[i] == 0 ? 1
                      : luck[i] > 0         ? luck[i] / (luck[i] + fmax(excess, 0))
                                            : 0;
        decay->mean[i] += pull * (centre - decay->mean[i]);
    }
}

void decay_fit(Decay *decay, const double *values, size_t assets, Window rows, double half_life) {
    double count = 0, squares = 0, pairs = 0, steps = 0, length = 0;
    SIMD(decay_add_up)(decay, values, assets, rows);
    decay->rows = 0;
    for (size_t i = 0; i < assets; i++) {
        count += decay->counts[i];
        squares += decay->squares[i];
        pairs += decay->pairs[i];
        steps += decay->spread[i];
        length += decay->counts[i] * decay->counts[i];
        decay->rows = size_max(decay->rows, (size_t)decay->counts[i]);
    }
    bool moves = steps > 0 && squares > 0;
    double variance = moves ? squares / count : 0, step = moves ? steps / pairs : 1;
    length = moves ? length / count : 2;
    decay->persistence = !isnan(half_life) ? fmin(exp2(-1 / half_life), MOST_PERSISTENT)
                         : moves           ? solve_persistence(step / (2 * variance), length)
                                           : MOST_PERSISTENT;
    /* Steps show a name's size far more precisely than its levels do. */
    variance /= fmax(1 - mean_share(decay->persistence, length), 1e-9);
    for (size_t i = 0; i < assets; i++)
        decay->spread[i] =
            sqrt(variance * (decay->pairs[i] > 0 ? decay->spread[i] / decay->pairs[i] / step : 1));
    shrink_means(decay, assets);
}
