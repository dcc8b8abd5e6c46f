#include "portfolio/stages/results.h"

#include <math.h>
#include <stdio.h>

#include "portfolio/job/actor_file.h"
#include "portfolio/job/problem_file.h"
#include "portfolio/stages/digest.h"

typedef struct {
    char text[80];
} Name;

static Name joined(const char *prefix, const char *group, const char *member) {
    Name name;
    snprintf(name.text, sizeof(name.text), "%s%s%s%s", prefix, group, *member ? "/" : "", member);
    return name;
}

static const char *const ACTION_GROUPS[] = {"reference", "decoded", "barrier", "qp"};

Status results_define_problem(const Problem *problem, bool untrained, Store *store) {
    TRY(problem_write(problem, store));
    if (problem->settings.policy == POLICY_EXACT) return OK;
    TRY(actor_define(store, "actor", problem, &problem->actor));
    return untrained ? OK : actor_write(store, "actor", &problem->actor);
}

static Status describe_statuses(Store *store, const char *prefix) {
    Name name = joined(prefix, "states", "status");
    TRY(store_set_numbers(store, name.text, "flag_values", 7, (double[]){-1, 0, 1, 2, 3, 4, 5}));
    return store_set_text(
        store, name.text, "flag_meanings",
        "pending good non_finite_paths bad_curvature unsolved_qp heavy_tails missed_tolerance");
}

/* A harvest alone still has the decision's datasets, as NaN. */
Status results_define_states(const StateRecord *row, const Plan *plan, unsigned parts,
                             const char *prefix, Store *store) {
    TRY(store_axis(store, "replicate", plan->replicates, NULL));
    TRY(record_define(&row->record, parts | PART_STATUS | PART_DECISION, prefix, store));
    TRY(describe_statuses(store, prefix));
    if (parts & PART_ADJOINTS) {
        TRY(store_set_integer(store, "adjoints/replicates", "degrees_of_freedom",
                              (int64_t)plan->replicates - 1));
        TRY(store_set_integer(store, "", "path_steps", 0));
        TRY(store_set_number(store, "", "seconds", NAN));
    }
    for (size_t a = 0; a < LENGTH(ACTION_GROUPS); a++) {
        Name group = joined(prefix, ACTION_GROUPS[a], "");
        if (!store_has(store, group.text)) continue;
        if (a > 0) TRY(store_set_number(store, group.text, "negative_gain_share", NAN));
        if (row->has_exact) TRY(store_set_number(store, group.text, "closed_form_rmse", NAN));
    }
    return OK;
}

/* A float32 actor can overstep its limits by 1e-7, and so seem to beat the QP by as little. */
static void count_loss(void *context, const double *gain, const double *curvature, size_t width) {
    (void)width;
    double *counts = context;
    counts[0] += *gain < -1e-8 * *curvature;
    counts[1] += !isnan(*gain);
}

static Status write_action_statistics(Store *store, const char *prefix, const char *action) {
    Name group = joined(prefix, action, "");
    if (store_has_attribute(store, group.text, "negative_gain_share")) {
        double counts[2] = {0};
        TRY(digest_visit(store, prefix, joined("", action, "hamiltonian_gain").text,
                         "decoded/curvature", count_loss, counts));
        TRY(store_set_number(store, group.text, "negative_gain_share", counts[0] / counts[1]));
    }
    if (!store_has_attribute(store, group.text, "closed_form_rmse")) return OK;
    Digest error;
    TRY(digest_dataset(store, prefix, joined("", action, "weights").text, "closed_form/weights",
                       &error));
    return store_set_number(store, group.text, "closed_form_rmse", error.rms);
}

Status results_close_states(Store *store, const char *prefix, bool decoded, bool *flagged) {
    size_t counts[2];
    for (size_t a = 0; decoded && a < LENGTH(ACTION_GROUPS); a++)
        TRY(write_action_statistics(store, prefix, ACTION_GROUPS[a]));
    TRY(digest_statuses(store, prefix, counts, LENGTH(counts)));
    *flagged |= counts[1] > 0;
    if (*prefix) return OK;
    Digest steps;
    TRY(digest_dataset(store, "", "states/path_steps", NULL, &steps));
    return store_set_integer(store, "", "path_steps", (int64_t)steps.total);
}

static Name checkpoint_group(size_t epoch) {
    Name name;
    snprintf(name.text, sizeof(name.text), "training/epoch_%zu/actor", epoch);
    return name;
}

Status results_define_training(const Problem *problem, Store *store) {
    const TrainSettings *train = &problem->settings.train;
    TRY(store_axis(store, "epoch", train->epochs, NULL));
    TRY(store_define(store, "training/loss", STORE_FLOAT64, "epoch"));
    TRY(store_set_integer(store, "training", "diverged", 0));
    TRY(store_set_number(store, "training", "seconds", NAN));
    for (size_t i = 0; i < train->checkpoint_count; i++)
        TRY(actor_define(store, checkpoint_group(train->checkpoints[i]).text, problem,
                         &problem->actor));
    return OK;
}

Status results_write_training(const Solver *solver, Store *store) {
    const TrainSettings *train = &solver->problem.settings.train;
    Actor actor = solver->problem.actor;
    TRY(actor_write(store, "actor", &actor));
    TRY(store_write(store, "training/loss", train->epochs, solver->learned.loss));
    for (size_t i = 0; i < train->checkpoint_count; i++) {
        actor.net.parameters = solver->learned.snapshots + i * net_size(&actor.net);
        TRY(actor_write(store, checkpoint_group(train->checkpoints[i]).text, &actor));
    }
    if (solver->learned.steps == train->epochs) return OK;
    TRY(store_sync(store));
    TRY(store_set_integer(store, "training", "diverged", 1));
    return store_sync(store);
}

static const char *const ROUND_DATASETS[] = {"moved", "gain", "gain_se", "kept"};

Status results_define_improvement(const Solver *solver, Store *store) {
    TRY(actor_define(store, IMPROVED "actor", &solver->problem, &solver->improved_actor));
    TRY(store_axis(store, "round", solver->problem.settings.improve.rounds, NULL));
    for (size_t i = 0; i < LENGTH(ROUND_DATASETS); i++)
        TRY(store_define(store, joined(IMPROVED, "rounds", ROUND_DATASETS[i]).text, STORE_FLOAT64,
                         "round"));
    TRY(store_set_integer(store, "improved", "has_actor", 0));
    TRY(store_set_integer(store, "improved", "settled", 0));
    return store_set_number(store, "improved", "actor_error", NAN);
}

Status results_write_improvement(const Solver *solver, Store *store) {
    const Improvement *improvement = &solver->improvement;
    const double *values[] = {improvement->moved, improvement->gain, improvement->gain_error,
                              improvement->kept};
    for (size_t i = 0; i < LENGTH(ROUND_DATASETS); i++)
        TRY(store_write(store, joined(IMPROVED, "rounds", ROUND_DATASETS[i]).text,
                        solver->problem.settings.improve.rounds, values[i]));
    if (improvement->has_actor) TRY(actor_write(store, IMPROVED "actor", &solver->improved_actor));
    TRY(store_set_integer(store, "improved", "has_actor", improvement->has_actor));
    TRY(store_set_integer(store, "improved", "settled", improvement->settled));
    return store_set_number(store, "improved", "actor_error",
                            improvement->moved[improvement->rounds - 1]);
}

Status results_stream(Arena *arena, const StateRecord *row, unsigned input_parts, unsigned parts,
                      const char *prefix, Stream *stream) {
    const Column *status = NULL;
    size_t one = 0;
    TRY(record_columns(arena, &row->record, input_parts, "", &stream->inputs,
                       &stream->input_count));
    TRY(record_columns(arena, &row->record, parts, prefix, &stream->outputs,
                       &stream->output_count));
    TRY(record_columns(arena, &row->record, PART_STATUS, prefix, &status, &one));
    stream->status = *status;
    return OK;
}
