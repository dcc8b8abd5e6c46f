#include "portfolio/policy/linear.h"

#include "core/simd/vector.h"
#include "portfolio/model/consumption.h"

INLINE Doubles linear_row(const double *row, DoubleField *state, size_t k, size_t l) {
    Doubles value = doubles_of(row[0]);
    for (size_t j = 0; j < k; j++) value += row[1 + j] * DOUBLES(state[PATH_FACTORS + j], l);
    return value;
}

INLINE void fill_linear(LinearTable table, size_t rows, DoubleField *state, DoubleField *control,
                        size_t lanes, const size_t k) {
    EACH_DOUBLES (l, lanes) {
        Doubles own = {0};
        for (size_t f = 1 + 2 * k; f < rows; f++) {
            Doubles part = linear_row(table[f], state, k, l);
            own += part * part;
        }
        for (size_t f = 0; f < 1 + 2 * k; f++)
            DOUBLES(control[f], l) = linear_row(table[f], state, k, l);
        DOUBLES(control[control_own_variance(k)], l) = own;
    }
}

void SIMD(linear_control)(const Policy *base, const PolicyPass *pass, DoubleField *state,
                          double horizon, size_t lanes, bool differentiated) {
    (void)differentiated;
    const LinearPolicy *policy = base->self;
    DoubleField *control = pass->control;
    const Investor *investor = &policy->model->problem->investor;
    size_t k = policy->model->factors;
    LinearTable table;
    linear_tabulate(policy, horizon, table);
    if (k == 1)
        fill_linear(table, policy->rows, state, control, lanes, 1);
    else
        fill_linear(table, policy->rows, state, control, lanes, k);
    if (!investor->consumes) return;
    Doubles rate = doubles_of(best_consumption(investor, policy->growth, horizon));
    EACH_DOUBLES (l, lanes) DOUBLES(control[control_rate(k)], l) = rate;
}

/* The rows are linear along the curve, so only e_0^2 has a second derivative. */
void SIMD(linear_tangent)(const Policy *base, const PolicyPass *const pass[3], const Curve *curve,
                          size_t lanes) {
    const LinearPolicy *policy = base->self;
    size_t k = policy->model->factors, own = control_own_variance(k);
    DoubleField *first = pass[1]->control, *second = pass[2]->control;
    LinearTable table;
    linear_tabulate(policy, curve->horizon, table);
    EACH_DOUBLES (l, lanes) DOUBLES(first[own], l) = DOUBLES(second[own], l) = doubles_of(0);
    for (size_t f = 0; f < policy->rows; f++) {
        double speed = 0;
        for (size_t j = 0; j < k; j++) speed += table[f][1 + j] * curve->factor_speed[j];
        EACH_DOUBLES (l, lanes) {
            if (f < own) {
                DOUBLES(first[f], l) = doubles_of(speed);
            } else {
                DOUBLES(first[own], l) += 2 * speed * linear_row(table[f], curve->state, k, l);
                DOUBLES(second[own], l) += 2 * speed * speed;
            }
        }
    }
}
