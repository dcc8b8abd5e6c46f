/* How a state's budget is cut into pieces, and how their sums are laid out. All of it follows from
 * the job, and none from the ranks.
 *
 * A round is the job's budget: `pairs` mirrored pairs in the main bank, and `quads` in the nested
 * bank, a quad being two first-step branches times a mirrored pair of continuations. Under a
 * tolerance the rounds double. Pair or quad i belongs to replicate i mod `replicates`, and further
 * rounds lengthen each replicate's Sobol' sequence, so the sums never grow. */
#pragma once

#include "core/stats/moments.h"
#include "portfolio/policy/policy.h"

enum { MAX_REPLICATES = 16 };

/* What every piece and every bank's sum begins with. */
typedef struct {
    double failed_paths, path_steps;
    Moments tails; /* of the main bank's pairs' lambda_X */
} PathTally;

enum { TALLY_SIZE = sizeof(PathTally) / sizeof(double) };

typedef struct {
    size_t count, per_piece, pieces;
} BankPlan;

typedef struct {
    HarvestSettings settings;
    size_t costates, brownians;
    size_t banks;  /* the second is the holdout */
    size_t levels; /* of the nested estimators: the estimate, and with two grids a check of it */
    size_t tilted_rows;  /* of a tilted cell; see tilted_bank.c */
    size_t tilted_width; /* of such a row */
    size_t replicates, first_rounds, max_rounds;
    bool can_converge; /* whether the first rounds are enough samples to trust their errors */
    BankPlan main, nested;
    size_t quads_per_unit;
    size_t regressors, design_rows; /* of the coupled regression */
    size_t fits;                    /* a round's published regressions: one, unless it is huge */
    /* A cell is a count and then sums. The main bank has one for each replicate, holding each
     * level's lambda and upper triangle of P. The coupled nested bank has one for each replicate
     * and design row, holding each level's response. */
    size_t main_cell, nested_cell;
    size_t main_size, nested_size, bank_size, piece_size;
} Plan;

/* The walks of a tilted piece: on three grids, each twice as fine, and under the earlier critic. */
enum { WALK_COARSE, WALK_MIDDLE, WALK_FINE, WALK_EARLIER, TILTED_WALKS };

Plan plan_make(const Model *model, const HarvestSettings *settings, bool policy_reads_wealth);

static inline size_t plan_round_pieces(const Plan *plan) {
    return plan->banks * (plan->main.pieces + plan->nested.pieces);
}

typedef struct {
    size_t bank;
    bool nested;
    size_t first, count; /* pairs or quads, counted over all rounds */
    size_t attempt;      /* each has twice the steps of the last, and starts its sums afresh */
} Piece;

Piece plan_piece(const Plan *plan, size_t number);

/* The coupled design's entry for a regressor: +1 or -1, from Sylvester's Hadamard matrix. */
static inline double plan_design_sign(size_t row, size_t regressor) {
    return __builtin_parityl(row & regressor) ? -1 : 1;
}

/* The most units in one published regression. */
static inline size_t plan_fit_capacity(const Plan *plan) {
    return divide_up(plan->nested.count / plan->quads_per_unit, plan->fits);
}
