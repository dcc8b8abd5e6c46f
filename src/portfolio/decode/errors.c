/* A decision's errors. Each cause moves the adjoints, and the QP is solved again there.
 *
 * An estimate may lie beyond a bound that the truth does not reach. So each move is also made
 * several times over, and its effect scaled back: off the bounds that changes nothing, and at a
 * bound it gives zero only if the weight is held there with room to spare. */
#include <math.h>
#include <string.h>

#include "portfolio/decode/decider.h"

/* A 95% interval is widened by this, since it is the largest of several and sampling stops
 * on it. */
static const double WIDENING = 1.2;

/* The share of the extrapolation that is counted beside its own check, which can vanish
 * by chance. */
static const double CORRECTION_SHARE = 0.1;

static const double OVERSHOOT = 3;

/* The error of a decision over the square of its policy's, as it is at long horizons. */
static const double SECOND_ORDER = 2;

/* The estimate, moved towards replicate g by `share` of the way. */
static WealthAdjoints read_near(const Decider *decider, const double *record, size_t g,
                                double share) {
    size_t n = decider->model->assets, m = decider->model->costates;
    AdjointFields replicates = decider->row->replicates;
    WealthAdjoints near = decider->adjoints;
    near.lambda += share * (record[replicates.lambda + g] - near.lambda);
    for (size_t j = 0; j < m; j++)
        near.hessian[j] += share * (record[replicates.hessian + g * m + j] - near.hessian[j]);
    if (near.shift) near.shift = decider->other_shift;
    for (size_t i = 0; near.shift && i < n; i++)
        decider->other_shift[i] = decider->shifts[i] + share * decider->shifts[(1 + g) * n + i];
    return near;
}

static void find_shift_moves(const Decider *decider, const double *record) {
    size_t n = decider->model->assets, q = decider->model->brownians;
    const double *zeta = record + decider->row->value.zeta;
    const double *replicates = record + decider->row->replicates.zeta;
    for (size_t g = 0; g < decider->plan->replicates; g++)
        for (size_t i = 0; i < n; i++)
            decider->shifts[(1 + g) * n + i] = replicates[g * q + i] - zeta[i];
    shifts_from_zeta(decider->model, decider->shifts + n, decider->plan->replicates);
}

/* Goes `times` as far as to the other Hamiltonian. Leaves the change in the weights, over `times`,
 * in other_weights, and that in the consumption rate in *rate. */
static bool move_towards(const Decider *decider, const double *record, const Hamiltonian *other,
                         double times, double *rate) {
    const Hamiltonian *own = &decider->hamiltonian;
    size_t n = decider->model->assets;
    Hamiltonian far = *other;
    for (size_t i = 0; times != 1 && i < n; i++)
        decider->far_drift[i] =
            own->terms.drift[i] + times * (other->terms.drift[i] - own->terms.drift[i]);
    if (times != 1) {
        far.terms.drift = decider->far_drift;
        far.price = own->price * pow(other->price / own->price, times);
    }
    if (!(other->curvature > 0) || !qp_solve_nearby(decider->qp, far.terms, decider->other_weights))
        return false;
    for (size_t i = 0; i < n; i++)
        decider->other_weights[i] =
            (decider->other_weights[i] - record[decider->row->qp.weights + i]) / times;
    *rate = (hamiltonian_best_rate(decider->model, &far) - record[decider->row->qp.rate]) / times;
    return true;
}

static bool add_squares(const Decider *decider, const double *record, const Hamiltonian *other,
                        double times, double *squares, double *rate_squares) {
    double rate = 0;
    if (!move_towards(decider, record, other, times, &rate)) return false;
    for (size_t i = 0; i < decider->model->assets; i++)
        squares[i] += decider->other_weights[i] * decider->other_weights[i];
    *rate_squares += rate * rate;
    return true;
}

/* Student's 97.5% point, to 3%. */
static double student_point(double freedom) {
    return 1.96 + 2.6 / freedom + 8.2 / (freedom * freedom * freedom);
}

static double share_of_rate(const Decider *decider, const double *record, double change) {
    return change == 0 ? 0 : fabs(change) / record[decider->row->qp.rate];
}

/* Of G replicates, each lies about sqrt(G) standard errors from their mean. The standard errors
 * come from going 1 / sqrt(G) of the way to each, which is the delta method. */
static bool find_sampling_errors(const Decider *decider, double *record) {
    const StateRecord *row = decider->row;
    size_t n = decider->model->assets;
    double count = (double)decider->plan->replicates, *squares = record + row->weights_se;
    double rate_squares[2] = {0}, largest = 0;
    memset(squares, 0, n * sizeof(double));
    memset(decider->far_squares, 0, n * sizeof(double));
    find_shift_moves(decider, record);
    for (size_t g = 0; g < decider->plan->replicates; g++) {
        WealthAdjoints near = read_near(decider, record, g, 1 / sqrt(count));
        Hamiltonian other =
            hamiltonian_make(decider->model, decider->costs, record, &near, decider->other_drift);
        if (!add_squares(decider, record, &other, 1, squares, &rate_squares[0]) ||
            !add_squares(decider, record, &other, 2 * OVERSHOOT, decider->far_squares,
                         &rate_squares[1]))
            return false;
    }
    for (size_t i = 0; i < n; i++) {
        largest = fmax(largest, fmax(squares[i], decider->far_squares[i]));
        squares[i] = sqrt(squares[i] / (count - 1));
    }
    record[row->rate_se] = sqrt(rate_squares[0] / (count - 1));
    double width = WIDENING * student_point(count - 1) / sqrt(count - 1);
    record[row->error_parts[DECIDED_WEIGHTS] + CAUSE_SAMPLING] = width * sqrt(largest);
    record[row->error_parts[DECIDED_CONSUMPTION] + CAUSE_SAMPLING] =
        share_of_rate(decider, record, width * sqrt(fmax(rate_squares[0], rate_squares[1])));
    return true;
}

/* Adds `share` of the move to another row of adjoints. A row that cannot be decoded
 * adds infinity. */
static void add_move(const Decider *decider, double *record, AdjointFields fields, double share,
                     size_t cause) {
    static const double times[] = {1, OVERSHOOT, -OVERSHOOT};
    if (!fields.lambda) return;
    WealthAdjoints adjoints = decider_read(decider, record, fields, decider->other_shift);
    Hamiltonian other =
        hamiltonian_make(decider->model, decider->costs, record, &adjoints, decider->other_drift);
    double largest[DECIDED] = {0};
    for (size_t t = 0; t < LENGTH(times); t++) {
        double rate = 0;
        if (!(other.price > 0) || !move_towards(decider, record, &other, times[t], &rate)) {
            largest[DECIDED_WEIGHTS] = INFINITY;
            largest[DECIDED_CONSUMPTION] =
                decider->model->problem->investor.consumes ? INFINITY : 0;
            break;
        }
        for (size_t i = 0; i < decider->model->assets; i++)
            largest[DECIDED_WEIGHTS] =
                fmax(largest[DECIDED_WEIGHTS], fabs(decider->other_weights[i]));
        largest[DECIDED_CONSUMPTION] =
            fmax(largest[DECIDED_CONSUMPTION], share_of_rate(decider, record, rate));
    }
    for (size_t d = 0; d < DECIDED; d++)
        record[decider->row->error_parts[d] + cause] += share * largest[d];
}

/* The largest change in a weight when the curvature is too small by this share. Where wealth
 * matters, a wrong consumption rate reaches the weights that way. */
static double move_with_curvature(const Decider *decider, const double *record, double share) {
    Hamiltonian other = decider->hamiltonian;
    double largest = 0, rate = 0;
    for (size_t i = 0; i < decider->model->assets; i++)
        decider->other_drift[i] = other.terms.drift[i] / (1 + share);
    other.terms.drift = decider->other_drift;
    for (int side = -1; side < 2; side += 2) {
        if (!move_towards(decider, record, &other, side * OVERSHOOT, &rate)) return INFINITY;
        for (size_t i = 0; i < decider->model->assets; i++)
            largest = fmax(largest, fabs(decider->other_weights[i]));
    }
    return largest;
}

/* A critic that has learned little may agree with its earlier self. Its own action is then far from
 * the decoded one, and the decision's error is of second order in that distance. What a wrong
 * consumption rate loses varies with the factors, and so moves the hedge too. */
static void add_own_miss(const Decider *decider, double *record) {
    const StateRecord *row = decider->row;
    WealthAdjoints adjoints = decider->adjoints;
    double miss = 0, size = 1, rate = 0;
    adjoints.hedging = true;
    Hamiltonian plain =
        hamiltonian_make(decider->model, NULL, record, &adjoints, decider->other_drift);
    if (!qp_solve_nearby(decider->qp, plain.terms, decider->other_weights)) miss = INFINITY;
    for (size_t i = 0; i < decider->model->assets; i++) {
        miss = fmax(miss, fabs(decider->other_weights[i] - record[row->reference.weights + i]));
        size = fmax(size, fabs(record[row->reference.weights + i]));
    }
    record[row->error_parts[DECIDED_WEIGHTS] + CAUSE_POLICY] += SECOND_ORDER * miss * miss / size;
    if (!decider->model->problem->investor.consumes) return;
    rate = share_of_rate(decider, record, record[row->reference.rate] - record[row->qp.rate]);
    record[row->error_parts[DECIDED_CONSUMPTION] + CAUSE_POLICY] +=
        SECOND_ORDER * (pow(miss / size, 2) + rate * rate);
    double *policy = record + row->error_parts[DECIDED_WEIGHTS] + CAUSE_POLICY;
    if (model_has_twins(decider->model))
        *policy += move_with_curvature(decider, record, SECOND_ORDER * rate * rate);
    else if (decider->model->factors)
        *policy += SECOND_ORDER * rate * rate;
}

static double total_of(const double *parts, unsigned causes) {
    double total = 0;
    for (size_t cause = 0; cause < CAUSES; cause++)
        if (causes >> cause & 1 && !isnan(parts[cause])) total += parts[cause];
    return total;
}

/* A part that an experiment does not measure is NaN, and the total leaves it out. */
bool decider_find_errors(Decider *decider, double *record) {
    const StateRecord *row = decider->row;
    for (size_t d = 0; d < DECIDED; d++) {
        double *parts = record + row->error_parts[d];
        parts[CAUSE_TIME_STEP] = row->fine.lambda || row->other_grid.lambda ? 0 : NAN;
        parts[CAUSE_POLICY] = row->other_policy.lambda   ? record[row->other_policy_error + d]
                              : decider->policy_is_exact ? 0
                                                         : NAN;
    }
    if (!find_sampling_errors(decider, record)) return false;
    add_move(decider, record, row->other_grid, 1, CAUSE_TIME_STEP);
    add_move(decider, record, row->fine, row->other_grid.lambda ? CORRECTION_SHARE : 1,
             CAUSE_TIME_STEP);
    add_move(decider, record, row->other_policy, 1, CAUSE_POLICY);
    if (row->other_policy.lambda && decider->plan->settings.estimator == TILTED)
        add_own_miss(decider, record);
    for (size_t d = 0; d < DECIDED; d++)
        record[row->total_error[d]] = total_of(record + row->error_parts[d], ~0U);
    return true;
}

double decider_excess(const Decider *decider, const double *record, unsigned causes) {
    const size_t *parts = decider->row->error_parts;
    double tolerance = fmin(decider->plan->settings.total_tolerance, WORST_GOOD_ERROR);
    if (tolerance == 0) return 0;
    return fmax(total_of(record + parts[DECIDED_WEIGHTS], causes),
                total_of(record + parts[DECIDED_CONSUMPTION], causes)) /
           tolerance;
}

bool decider_meets_se(const Decider *decider, const double *record) {
    double tolerance = decider->plan->settings.tolerance;
    for (size_t i = 0; tolerance > 0 && i < decider->model->assets; i++)
        if (!(record[decider->row->weights_se + i] <= tolerance)) return false;
    return (tolerance == 0 && decider->plan->settings.total_tolerance == 0) ||
           decider->plan->can_converge;
}
