/* Markets are drawn about the estimates, and today's QP is solved in each:
 *
 *     drift = (alpha + A Y + C (b + D Y)) / gamma
 *
 * The errors of the means, slopes and factors' drifts are drawn jointly, with the covariance of the
 * shocks. (b D) solves Riccati's equation for the limits that bind today, which is exact where none
 * ever does. An error in Sigma acts on the optimum as the error of Sigma u does on the drift. */
#include <cblas.h>
#include <lapacke.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "core/order.h"
#include "core/random/random.h"
#include "history/errors.h"
#include "portfolio/policy/riccati.h"
#include "qp/qp.h"

enum { MOST_DRAWS = 400, LEAST_DRAWS = 40, MAX_COLUMNS = 1 + 2 * MAX_FACTORS };

/* Rough operations in all the draws. */
static const double WORK = 1e9;

typedef struct {
    const Problem *problem;
    const Calibration *calibration;
    Problem drawn; /* with its own excess_return and loading */
    Qp *qp;
    double *root; /* L, with L L^T the joint covariance of assets and factors */
    double precision_root[MAX_FACTORS * MAX_FACTORS];
    double *shocks; /* (2 + factors) x (assets + factors): for the means, Sigma u and each slope */
    double *risk;   /* Sigma u at the estimates */
    double *drift, *nudged, *response, *columns; /* the last is (A C)^T */
    size_t intervals;                            /* of the last Riccati equation */
} ErrorSample;

static Status take_root(double *matrix, size_t size) {
    if (size && LAPACKE_dpotrf_work(LAPACK_COL_MAJOR, 'U', (int)size, matrix, (int)size))
        return FAIL(FAILED, "the covariance of the calibration's errors is not positive definite");
    return OK;
}

static Status draws_create(Arena *arena, ErrorSample *self) {
    const Market *market = &self->problem->market;
    Market *drawn = &self->drawn.market;
    size_t n = market->assets, k = market->factors, q = n + k;
    double **vectors[] = {&self->risk, &self->drift, &self->nudged, &self->response,
                          &drawn->excess_return};
    self->drawn = *self->problem;
    for (size_t v = 0; v < LENGTH(vectors); v++) TRY(NEW(arena, *vectors[v], n));
    TRY(NEW(arena, drawn->loading, n * k));
    TRY(NEW(arena, self->columns, 2 * k * n));
    TRY(NEW(arena, self->shocks, (2 + k) * q));
    TRY(NEW(arena, self->root, q * q));
    memcpy(drawn->excess_return, market->excess_return, n * sizeof(double));
    memcpy(drawn->loading, market->loading, n * k * sizeof(double));
    memcpy(self->precision_root, self->calibration->precision, sizeof(self->precision_root));
    market_joint_covariance(market, self->root);
    TRY(take_root(self->root, q));
    TRY(take_root(self->precision_root, k));
    return qp_create(arena, market->covariance, &self->problem->mandate, &self->qp);
}

/* Returns the stream's next position. */
static size_t draw_shocks(ErrorSample *self, RandomStream stream) {
    int k = (int)self->problem->market.factors, q = (int)self->problem->market.assets + k;
    size_t count = (size_t)(2 + k) * (size_t)q;
    for (size_t i = 0; i < count; i++) self->shocks[i] = random_normal(stream, i);
    cblas_dtrmm(CblasRowMajor, CblasRight, CblasLower, CblasTrans, CblasNonUnit, 2 + k, q, 1,
                self->root, q, self->shocks, q);
    if (k)
        cblas_dtrmm(CblasRowMajor, CblasLeft, CblasLower, CblasNoTrans, CblasNonUnit, k, q, 1,
                    self->precision_root, k, self->shocks + 2 * (size_t)q, q);
    return count;
}

static void draw_market(ErrorSample *self, RandomStream stream) {
    const Market *market = &self->problem->market;
    const Calibration *used = self->calibration;
    Market *drawn = &self->drawn.market;
    size_t n = market->assets, k = market->factors, q = n + k, next = draw_shocks(self, stream) + 1;
    const double *pivot = used->means_given ? market->long_run_mean : used->mean_factors;
    const double *means = self->shocks, *slopes = self->shocks + 2 * q;
    double common = 0, pull = used->mean_shrinkage, doubt[MAX_FACTORS];
    double scale = used->means_given ? 0 : 1 / sqrt(used->years);
    for (size_t f = 0; f < k; f++) {
        double variance = market->factor_covariance[f * (k + 1)] * used->precision[f * (k + 1)];
        doubt[f] = CORRECTION_DOUBT * random_normal(stream, next + f);
        double speed = market->mean_reversion[f] - doubt[f] * used->reversion_bias[f] -
                       slopes[f * q + n + f] * used->reversion_se[f] / sqrt(variance);
        drawn->mean_reversion[f] = speed = fmax(speed, 0.01 / used->years);
        double drift =
            market->mean_reversion[f] * (market->long_run_mean[f] - used->mean_factors[f]);
        drawn->long_run_mean[f] =
            used->mean_factors[f] + (drift + means[n + f] / sqrt(used->years)) / speed;
    }
    for (size_t i = 0; i < n; i++) common += means[i] / (double)n;
    for (size_t i = 0; i < n; i++) {
        drawn->excess_return[i] =
            market->excess_return[i] + scale * (means[i] + pull * (common - means[i]));
        for (size_t f = 0; f < k; f++) {
            double error = slopes[f * q + i] + doubt[f] * loading_correction(market, used, i, f);
            drawn->loading[i * k + f] = market->loading[i * k + f] + error;
            drawn->excess_return[i] -= error * pivot[f];
        }
    }
}

/* V^T M V for V = (alpha A C), where M is the slope of the weights in the drift. The first column
 * is set so that M alpha + M A Y gives the weights themselves, whatever the limits hold fixed. */
static bool find_products(ErrorSample *self, const double *weights, double *products) {
    const Market *market = &self->drawn.market;
    int n = (int)market->assets;
    size_t k = market->factors, size = 1 + 2 * k;
    double reach = 1e-6 * (fabs(self->drift[cblas_idamax(n, self->drift, 1)]) + 1e-4);
    for (size_t f = 0; f < k; f++) {
        cblas_dcopy(n, market->loading + f, (int)k, self->columns + f * market->assets, 1);
        cblas_dcopy(n, market->cross_covariance + f, (int)k,
                    self->columns + (k + f) * market->assets, 1);
    }
    for (size_t g = 1; g < size; g++) {
        const double *column = self->columns + (g - 1) * market->assets;
        double step = reach / (fabs(column[cblas_idamax(n, column, 1)]) + 1e-100);
        for (int i = 0; i < n; i++) self->nudged[i] = self->drift[i] + step * column[i];
        if (!qp_solve_nearby(self->qp, (QpTerms){.drift = self->nudged}, self->response))
            return false;
        cblas_daxpy(n, -1, weights, 1, self->response, 1);
        cblas_dgemv(CblasRowMajor, CblasNoTrans, 2 * (int)k, n, 1 / step, self->columns, n,
                    self->response, 1, 0, products + g * size + 1, 1);
    }
    for (size_t g = 1; g < size; g++)
        products[g] = products[g * size] =
            self->problem->investor.risk_aversion *
                cblas_ddot(n, self->columns + (g - 1) * market->assets, 1, weights, 1) -
            cblas_ddot((int)k, products + g * size + 1, 1, market->initial, 1);
    return true;
}

/* Adds C (b + D Y) / gamma to the drift, whose myopic solution is `weights`. BAD_INPUT if Riccati's
 * equation has no solution. */
static Status add_hedge(ErrorSample *self, const double *weights) {
    SCRATCH(scratch);
    const Market *market = &self->drawn.market;
    const Investor *investor = &self->problem->investor;
    size_t k = market->factors;
    double products[MAX_COLUMNS * MAX_COLUMNS] = {0}, slope[MAX_FACTORS * (1 + MAX_FACTORS)];
    Riccati riccati;
    if (!find_products(self, weights, products)) return FAIL(BAD_INPUT, "a QP was not solved");
    TRY(riccati_solve(&scratch, &self->drawn, products, &riccati));
    riccati_at(&riccati, investor->horizon, slope);
    self->intervals = riccati.intervals;
    for (size_t f = 0; f < k; f++) {
        const double *row = slope + f * (1 + k);
        double amount =
            (row[0] + cblas_ddot((int)k, row + 1, 1, market->initial, 1)) / investor->risk_aversion;
        cblas_daxpy((int)market->assets, amount, market->cross_covariance + f, (int)k, self->drift,
                    1);
    }
    return OK;
}

static Status solve(ErrorSample *self, double *weights) {
    return qp_solve(self->qp, (QpTerms){.drift = self->drift}, weights)
               ? OK
               : FAIL(BAD_INPUT, "a QP was not solved");
}

/* The drift comes in as the error of Sigma u. */
static Status decide(ErrorSample *self, bool hedged, double *weights) {
    const Market *market = &self->drawn.market;
    size_t k = market->factors;
    for (size_t i = 0; i < market->assets; i++)
        self->drift[i] += (market->excess_return[i] +
                           cblas_ddot((int)k, market->loading + i * k, 1, market->initial, 1)) /
                          self->problem->investor.risk_aversion;
    TRY(solve(self, weights));
    if (!hedged) return OK;
    TRY(add_hedge(self, weights));
    return solve(self, weights);
}

/* For normal returns, the error of Sigma u has the covariance (u.Sigma u Sigma + Sigma u u.Sigma) /
 * T. */
static void draw_risk_error(ErrorSample *self, RandomStream stream, const double *centre) {
    const Market *market = &self->problem->market;
    size_t n = market->assets, q = n + market->factors;
    double scale = 1 / sqrt((double)self->calibration->periods);
    double spread = sqrt(fmax(cblas_ddot((int)n, centre, 1, self->risk, 1), 0));
    double along = random_normal(stream, (2 + market->factors) * q);
    for (size_t i = 0; i < n; i++)
        self->drift[i] = scale * (spread * self->shocks[q + i] + along * self->risk[i]);
}

static void summarise(const double *weights, size_t n, WeightSpread *spread) {
    size_t draws = spread->draws;
    double column[MOST_DRAWS], largest[MOST_DRAWS] = {0};
    for (size_t i = 0; i < n; i++) {
        for (size_t d = 0; d < draws; d++) {
            double move = (column[d] = weights[d * n + i]) - spread->centre[i];
            spread->se[i] += move * move / (double)draws;
            largest[d] = fmax(largest[d], fabs(move));
        }
        qsort(column, draws, sizeof(double), compare_doubles);
        spread->se[i] = sqrt(spread->se[i]);
        spread->low[i] = column[(draws - 1) / 40];
        spread->high[i] = column[draws - 1 - (draws - 1) / 40];
    }
    qsort(largest, draws, sizeof(double), compare_doubles);
    spread->largest = largest[draws - 1 - (draws - 1) / 20];
}

static Status sample(Arena *scratch, ErrorSample *self, WeightSpread *spread) {
    const Market *market = &self->problem->market;
    size_t n = market->assets;
    double size = (double)n, k = (double)market->factors, *weights = NULL;
    memset(self->drift, 0, n * sizeof(double));
    TRY(decide(self, spread->hedged, spread->centre));
    qp_keep_start(self->qp);
    cblas_dsymv(CblasRowMajor, CblasLower, (int)n, 1, market->covariance, (int)n, spread->centre, 1,
                0, self->risk, 1);
    double work =
        40 * size * size * (1 + 2 * k) + 40 * (double)self->intervals * k * pow(1 + 2 * k, 2);
    spread->draws = (size_t)fmax(fmin(WORK / work, MOST_DRAWS), LEAST_DRAWS);
    TRY(NEW(scratch, weights, spread->draws * n));
    for (size_t d = 0; d < spread->draws; d++) {
        RandomStream stream = {self->problem->settings.seed, PURPOSE_BOOTSTRAP,
                               .item = (uint32_t)d};
        draw_market(self, stream);
        draw_risk_error(self, stream, spread->centre);
        TRY(decide(self, spread->hedged, weights + d * n));
    }
    summarise(weights, n, spread);
    return OK;
}

/* Below a risk aversion of 1, some of the markets drawn would be worth an infinite utility. */
Status weight_spread(Arena *arena, const Problem *problem, const Calibration *calibration,
                     WeightSpread *spread) {
    double **vectors[] = {&spread->centre, &spread->se, &spread->low, &spread->high};
    spread->hedged = problem->market.factors && problem->investor.risk_aversion >= 1;
    for (size_t v = 0; v < LENGTH(vectors); v++)
        TRY(NEW(arena, *vectors[v], problem->market.assets));
    for (;; spread->hedged = false) {
        SCRATCH(scratch);
        ErrorSample draws = {.problem = problem, .calibration = calibration};
        TRY(draws_create(&scratch, &draws));
        Status status = sample(&scratch, &draws, spread);
        if (status != BAD_INPUT || !spread->hedged) return status;
    }
}
