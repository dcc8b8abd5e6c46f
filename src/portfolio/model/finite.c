/* Below a risk aversion of 1, rare paths of the factors can be worth more than they are rare. Let
 * the factors' shocks have the drift s w(t), which moves them by s Y(t). For large s that has the
 * log chance -s^2 int |w|^2 / 2, and adds s^2 B(w) to the log of utility, where with p = 1 - gamma
 *
 *     B(w) = p int max_u (u.A Y + e.w - u.(gamma Sigma + p C Omega^-1 C^T) u / 2) dt
 *
 * over the directions u that the mandate leaves unbounded. The value is infinite if 2 B(w) exceeds
 * int |w|^2 for some w. B is convex, so replacing w by B's gradient never lowers that ratio. Each
 * lane follows this power method from a start of its own, and any ratio found is one that is
 * attained. */
#include "portfolio/model/finite.h"

#include <cblas.h>
#include <math.h>
#include <string.h>

#include "core/random/random.h"
#include "qp/faces.h"

enum { TIMES = 200, STARTS = 16, TURNS = 25 };

/* The ratio is not trusted nearer 1 than the grid's error. */
static const double LEAST_RATIO = 1.01;

typedef struct {
    const Model *model;
    Faces *faces;
    DoubleField *drifts, *exposures; /* for each time: w; and the push, e and the risk */
    DoubleField *terms;              /* Y and w */
    double dt, decay[MAX_FACTORS], reach[MAX_FACTORS];
} RareSearch;

static Status unbounded_directions(Arena *arena, const Mandate *mandate, Mandate *cone) {
    *cone = (Mandate){.assets = mandate->assets, .rows = mandate->rows, .matrix = mandate->matrix};
    const double *from[] = {mandate->lower, mandate->upper, mandate->row_lower, mandate->row_upper};
    double **to[] = {&cone->lower, &cone->upper, &cone->row_lower, &cone->row_upper};
    for (size_t side = 0; side < LENGTH(from); side++) {
        size_t count = side < 2 ? mandate->assets : mandate->rows;
        TRY(NEW(arena, *to[side], count));
        for (size_t i = 0; i < count; i++)
            (*to[side])[i] = isfinite(from[side][i]) ? 0 : from[side][i];
    }
    return OK;
}

static Status create_search(Arena *arena, RareSearch *search) {
    const Model *model = search->model;
    const Problem *problem = model->problem;
    size_t n = model->assets, k = model->factors;
    const double *loadings = model->loadings + control_shared(k) * n;
    double p = model->utility.degree, *risk = NULL, home[2 * MAX_FACTORS] = {1};
    Mandate *cone = NULL;
    TRY(NEW(arena, cone, 1));
    TRY(unbounded_directions(arena, &problem->mandate, cone));
    TRY(NEW(arena, risk, n * n));
    memcpy(risk, problem->market.covariance, n * n * sizeof(double));
    cblas_dgemm(CblasRowMajor, CblasTrans, CblasNoTrans, (int)n, (int)n, (int)k, p, loadings,
                (int)n, loadings, (int)n, 1 - p, risk, (int)n);
    TRY(faces_create(arena, risk, cone, model->loadings + CONTROL_PUSH * n, 2 * k, home,
                     &search->faces));
    TRY(NEW(arena, search->drifts, TIMES * k));
    TRY(NEW(arena, search->exposures, TIMES * (2 * k + 1)));
    search->dt = problem->investor.horizon / TIMES;
    for (size_t j = 0; j < k; j++) {
        double kappa = problem->market.mean_reversion[j];
        search->decay[j] = exp(-kappa * search->dt / 2);
        search->reach[j] = kappa > 0 ? (1 - search->decay[j]) / kappa : search->dt / 2;
        for (size_t l = 0; l < STARTS; l++)
            for (size_t t = 0; t < TIMES; t++)
                search->drifts[t * k + j][l] =
                    (l % 2 ? -1 : 1) *
                    random_normal((RandomStream){.purpose = PURPOSE_SURVEY}, l / 2 * k + j);
    }
    return NEW(arena, search->terms, 2 * k);
}

static void move_half_a_step(const RareSearch *search, DoubleField *drift) {
    for (size_t i = 0; i < search->model->factors; i++)
        for (size_t l = 0; l < STARTS; l++) {
            double force = 0;
            for (size_t j = 0; j <= i; j++) force += search->model->factor_root[i][j] * drift[j][l];
            search->terms[i][l] = search->decay[i] * search->terms[i][l] + search->reach[i] * force;
        }
}

/* On a cone the maximum is half the risk. Returns the lanes' largest ratio. */
static double walk_forward(const RareSearch *search) {
    size_t k = search->model->factors;
    double gains[STARTS] = {0}, costs[STARTS] = {0}, largest = 0;
    faces_restart(search->faces);
    memset(search->terms, 0, k * sizeof(DoubleField));
    for (size_t t = 0; t < TIMES; t++) {
        DoubleField *drift = search->drifts + t * k,
                    *exposure = search->exposures + t * (2 * k + 1);
        memcpy(search->terms + k, drift, k * sizeof(DoubleField));
        move_half_a_step(search, drift);
        SIMD(faces_solve)(search->faces, search->terms, exposure, STARTS, NULL, NULL);
        move_half_a_step(search, drift);
        for (size_t l = 0; l < STARTS; l++) {
            gains[l] += search->model->utility.degree * exposure[2 * k][l];
            for (size_t j = 0; j < k; j++) costs[l] += drift[j][l] * drift[j][l];
        }
    }
    for (size_t l = 0; l < STARTS; l++) largest = fmax(largest, gains[l] / costs[l]);
    return largest;
}

/* The gradient is p (e + R^T H), with H the later pushes, each decayed back to now. */
static void walk_back(const RareSearch *search, double scale) {
    const Model *model = search->model;
    size_t k = model->factors;
    for (size_t l = 0; l < STARTS; l++) {
        double later[MAX_FACTORS] = {0}, now[MAX_FACTORS];
        for (size_t t = TIMES; t-- > 0;) {
            DoubleField *exposure = search->exposures + t * (2 * k + 1);
            for (size_t j = 0; j < k; j++) {
                now[j] = search->decay[j] * later[j] + search->reach[j] * exposure[j][l];
                later[j] = search->decay[j] * now[j] + search->reach[j] * exposure[j][l];
            }
            for (size_t j = 0; j < k; j++) {
                double slope = exposure[k + j][l];
                for (size_t i = j; i < k; i++) slope += model->factor_root[i][j] * now[i];
                search->drifts[t * k + j][l] = scale * slope;
            }
        }
    }
}

static bool has_unbounded_weight(const Mandate *mandate) {
    for (size_t i = 0; i < mandate->assets; i++)
        if (isinf(mandate->lower[i]) || isinf(mandate->upper[i]))
            return !mandate_caps_weights(mandate);
    return false;
}

Status model_check_finite(const Model *model) {
    SCRATCH(scratch);
    RareSearch search = {.model = model};
    double p = model->utility.degree, ratio = 1;
    if (!(p > 0) || !model->factors || !has_unbounded_weight(&model->problem->mandate)) return OK;
    TRY(create_search(&scratch, &search));
    for (size_t turn = 0; turn < TURNS && ratio > 1e-9; turn++) {
        ratio = walk_forward(&search);
        if (ratio > LEAST_RATIO)
            return FAIL(BAD_INPUT,
                        "expected utility is infinite within %g years, so there is no best policy: "
                        "at a risk aversion of %g, rare paths of the factors reward ever larger "
                        "weights. Shorten investor.horizon, raise investor.risk_aversion, or bound "
                        "the weights under constraints",
                        model->problem->investor.horizon, model->problem->investor.risk_aversion);
        walk_back(&search, p / ratio);
    }
    return OK;
}
