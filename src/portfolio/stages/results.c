/* The per-state datasets of a result, and their statistics. */
#include <math.h>

#include "portfolio/stages/parts.h"

static const char *const ACTION_GROUPS[] = {"reference", "decoded", "barrier", "qp"};

static Status describe_statuses(Store *store, const char *prefix) {
    const char *name = NAME("%sstates/status", prefix);
    SCRATCH(scratch);
    double values[1 + STATE_STATUSES] = {-1};
    char *meanings = "pending";
    for (StateStatus s = 0; s < STATE_STATUSES; s++) {
        values[1 + s] = s;
        TRY(arena_format(&scratch, &meanings, "%s %s", meanings, status_text(s).name));
    }
    TRY(store_set_numbers(store, name, "flag_values", LENGTH(values), values));
    return store_set_text(store, name, "flag_meanings", meanings);
}

Plan results_lay_out(const Solver *solver, const char *prefix, StateRecord *row) {
    HarvestOrder order = solver_order(solver, *prefix);
    Plan plan = plan_make(&solver->model, &order.harvest, order.policy->reads_wealth);
    row_lay_out(&solver->problem, &plan, &order.decode, row);
    return plan;
}

/* A harvest alone still has the decision's datasets, as NaN. */
Status results_define_states(const Session *session, unsigned parts, const char *prefix) {
    static char *const causes[] = {CAUSE_NAMES};
    Store *store = session->store;
    StateRecord row;
    Plan plan = results_lay_out(session->context, prefix, &row);
    TRY(store_axis(store, "cause", CAUSES, causes));
    TRY(store_axis(store, "replicate", plan.replicates, NULL));
    TRY(record_define(&row.record, parts | PART_STATUS | PART_DECISION, prefix, store));
    TRY(describe_statuses(store, prefix));
    if (parts & PART_ADJOINTS) {
        TRY(store_set_integer(store, "adjoints/replicates", "degrees_of_freedom",
                              (int64_t)plan.replicates - 1));
        TRY(store_set_integer(store, "", "path_steps", 0));
        TRY(store_set_number(store, "", "seconds", NAN));
    }
    for (size_t a = 0; a < LENGTH(ACTION_GROUPS); a++) {
        const char *group = NAME("%s%s", prefix, ACTION_GROUPS[a]);
        if (!store_has(store, group)) continue;
        if (a > 0) TRY(store_set_number(store, group, "negative_gain_share", NAN));
        if (row.has_exact) TRY(store_set_number(store, group, "closed_form_rmse", NAN));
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
    const char *group = NAME("%s%s", prefix, action);
    if (store_has_attribute(store, group, "negative_gain_share")) {
        double counts[2] = {0};
        TRY(digest_visit(store, prefix, NAME("%s/hamiltonian_gain", action), "decoded/curvature",
                         count_loss, counts));
        TRY(store_set_number(store, group, "negative_gain_share", counts[0] / counts[1]));
    }
    if (!store_has_attribute(store, group, "closed_form_rmse")) return OK;
    Digest error;
    TRY(digest_dataset(store, prefix, NAME("%s/weights", action), "closed_form/weights", &error));
    return store_set_number(store, group, "closed_form_rmse", error.rms);
}

Status results_score_actions(Store *store, const char *prefix) {
    for (size_t a = 0; a < LENGTH(ACTION_GROUPS); a++)
        TRY(write_action_statistics(store, prefix, ACTION_GROUPS[a]));
    return OK;
}

Status results_close_states(Session *session, const char *prefix, bool decoded) {
    Store *store = session->store;
    bool superseded = !*prefix && store_has(store, "improved");
    size_t counts[STATE_STATUSES + 1];
    if (decoded) TRY(results_score_actions(store, prefix));
    TRY(digest_statuses(store, prefix, counts, LENGTH(counts)));
    for (size_t s = STATE_GOOD + 1; s < LENGTH(counts); s++)
        session->flagged |= counts[s] > 0 && !(superseded && s == STATE_MISSED_TOLERANCE);
    if (*prefix) return OK;
    Digest steps;
    TRY(digest_dataset(store, "", "states/path_steps", NULL, &steps));
    return store_set_integer(store, "", "path_steps", (int64_t)steps.total);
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

Status results_open(Arena *arena, const char *path, Store **store) {
    TRY(store_open(arena, path, false, store));
    TRY(run_check_format(*store));
    return run_check_finished(*store);
}
