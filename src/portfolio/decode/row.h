/* One state's record: its row of every dataset of a result. Members are offsets into it, and the
 * state itself comes first. docs/results.md describes the datasets. */
#pragma once

#include "portfolio/decode/status.h"
#include "portfolio/estimate/plan.h"
#include "runtime/run/record.h"

enum {
    PART_STATE = 1,
    PART_STATUS = 2,
    PART_SAMPLING = 4,    /* the counts of paths, and the policy's own action */
    PART_ADJOINTS = 8,    /* all that the decoder reads */
    PART_DECISION = 16,   /* the decoded action and its errors */
    PART_COMPARISON = 32, /* other actions, and their scores */
};

/* What a total error is of, and where it comes from. */
enum { DECIDED_WEIGHTS, DECIDED_CONSUMPTION, DECIDED };
enum { CAUSE_SAMPLING, CAUSE_TIME_STEP, CAUSE_POLICY, CAUSES };

#define CAUSE_NAMES "sampling", "time_step", "policy"

typedef struct {
    size_t lambda, hessian, z, zeta;
} AdjointFields;

/* `gap` is the QP's Hamiltonian less this action's; gains are over the policy's own action. */
typedef struct {
    size_t weights, rate, residual, gain, gap, holdout_gain;
} ActionFields;

typedef struct {
    Record record;
    size_t status, paths, path_steps, failed_paths, tail_share, signal_to_noise;
    AdjointFields value, error, holdout, holdout_error;
    /* Wealth rows alone, and no Z. An offset of 0 says that the record has no such row. */
    AdjointFields replicates, fine, other_grid, other_policy;
    size_t steps, other_policy_error;
    size_t total_error[DECIDED], error_parts[DECIDED];
    ActionFields reference, qp, barrier;
    size_t weights_se, rate_se, curvature, shift_effect, time_step_error;
    size_t myopic_weights, unshifted_weights, bound_prices, limit_prices, cap_prices, orders;
    size_t holdout_shift_error, exact_weights, exact_rate;
    size_t coefficients; /* the first of them; only under formulas */
    bool has_barrier, has_exact;
} StateRecord;

void row_lay_out(const Problem *problem, const Plan *plan, const DecodeSettings *decode,
                 StateRecord *row);

/* Under formulas, fills the coefficients at the record's state. */
void row_record_coefficients(const StateRecord *row, const Problem *problem, double *record);
