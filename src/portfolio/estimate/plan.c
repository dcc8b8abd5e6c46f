#include "portfolio/estimate/plan.h"

#include "portfolio/paths/pathwise.h"
#include "runtime/shard/farm.h"

/* Fewer pairs or quads than these never count as converged. */
enum { TRUSTED_PAIRS = 64, TRUSTED_QUADS = 32 };

/* Pieces are whole blocks of lanes and whole units, and few enough to be cheap to merge. */
static BankPlan plan_bank(size_t count, size_t block, size_t unit) {
    size_t blocks = size_min(size_max(count / block / 64, 1), 64);
    size_t per_piece = size_max(blocks * block / unit, 1) * unit;
    return (BankPlan){count, per_piece, divide_up(count, per_piece)};
}

static void plan_rounds(Plan *plan, size_t pairs, size_t quads) {
    const HarvestSettings *settings = &plan->settings;
    size_t rounds = 1, trusted_quads = size_max(TRUSTED_QUADS, 4 * plan->design_rows);
    plan->max_rounds = 1;
    if (settings->tolerance > 0 || settings->total_tolerance > 0)
        plan->max_rounds = size_max(settings->max_paths / settings->paths, 1);
    while (rounds * pairs < TRUSTED_PAIRS || rounds * quads < trusted_quads) rounds *= 2;
    plan->can_converge = rounds <= plan->max_rounds;
    plan->first_rounds = size_min(rounds, plan->max_rounds);
    size_t units = settings->estimator == COUPLED || settings->estimator == TILTED
                       ? quads
                       : settings->outer_paths / 2;
    plan->replicates = MAX_REPLICATES;
    while (plan->replicates > plan->first_rounds * size_min(pairs, units)) plan->replicates /= 2;
}

static void plan_sizes(Plan *plan) {
    size_t m = plan->costates, responses = plan->levels * m;
    plan->main_cell = 1 + plan->levels * (m + triangle_size(m));
    plan->nested_cell = 1 + responses;
    plan->main_size = plan->replicates * plan->main_cell;
    size_t nested_piece = plan->replicates * plan->design_rows * plan->nested_cell;
    plan->nested_size = nested_piece;
    if (plan->settings.estimator != COUPLED) {
        nested_piece = plan->nested.per_piece / plan->quads_per_unit * responses;
        plan->nested_size = (2 * responses + plan->replicates) * plan->brownians +
                            plan_fit_capacity(plan) * responses;
    }
    plan->bank_size = TALLY_SIZE + plan->main_size + plan->nested_size;
    plan->piece_size = TALLY_SIZE + size_max(plan->main_size, nested_piece);
}

/* It has no nested bank. Half a block of lanes keeps the critic's values in the first cache. */
static Plan plan_tilted(const Model *model, const HarvestSettings *settings) {
    size_t pairs = settings->paths / 2;
    Plan plan = {.settings = *settings,
                 .costates = model->costates,
                 .brownians = model->brownians,
                 .banks = 1 + settings->holdout,
                 .tilted_rows = TILTED_WALKS + 2 * model->factors,
                 .tilted_width = model_has_twins(model) ? 2 * model->costates + 2 : model->costates,
                 .main = plan_bank(pairs, MAX_LANES / 4, 1)};
    plan_rounds(&plan, pairs, pairs);
    plan.main_cell = 1 + plan.tilted_rows * plan.tilted_width;
    plan.main_size = plan.replicates * plan.main_cell;
    plan.bank_size = plan.piece_size = TALLY_SIZE + plan.main_size;
    return plan;
}

Plan plan_make(const Model *model, const HarvestSettings *settings, bool policy_reads_wealth) {
    if (settings->estimator == TILTED) return plan_tilted(model, settings);
    bool coupled = settings->estimator == COUPLED;
    size_t pairs = settings->paths / 2, units = settings->outer_paths / 2;
    size_t quads = units * (settings->inner_paths / 2);
    Plan plan = {.settings = *settings,
                 .costates = model->costates,
                 .brownians = model->brownians,
                 .banks = 1 + settings->holdout,
                 .levels = 1 + (settings->extrapolate || settings->total_tolerance > 0),
                 .quads_per_unit = coupled ? 1 : settings->inner_paths / 2,
                 .regressors = model->factors + policy_reads_wealth,
                 .design_rows = 1,
                 .fits = divide_up(units, size_max(8192, 16 * model->brownians))};
    while (coupled && plan.design_rows < plan.regressors) plan.design_rows *= 2;
    plan_rounds(&plan, pairs, quads);
    /* A policy that reads no state has no feedback, so its coupled response is exactly zero. */
    if (coupled && plan.regressors == 0) quads = 0;
    plan.main = plan_bank(pairs, MAX_LANES / 2, 1);
    plan.nested = plan_bank(quads, MAX_LANES / 4, plan.quads_per_unit);
    plan_sizes(&plan);
    return plan;
}

Piece plan_piece(const Plan *plan, size_t number) {
    size_t attempt = number / FARM_ATTEMPT;
    number %= FARM_ATTEMPT;
    size_t per_bank = plan->main.pieces + plan->nested.pieces, within = number % per_bank;
    bool nested = within >= plan->main.pieces;
    const BankPlan *bank = nested ? &plan->nested : &plan->main;
    size_t start = (nested ? within - plan->main.pieces : within) * bank->per_piece;
    return (Piece){.bank = number / per_bank % plan->banks,
                   .nested = nested,
                   .first = number / plan_round_pieces(plan) * bank->count + start,
                   .count = size_min(bank->per_piece, bank->count - start),
                   .attempt = attempt};
}
