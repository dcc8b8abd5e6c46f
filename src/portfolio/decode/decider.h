/* Decodes a state's record. It reads only what a result file holds, so `costate decode` gives the
 * same bits as the run that made the file. */
#pragma once

#include "portfolio/decode/hamiltonian.h"
#include "portfolio/decode/row.h"
#include "qp/barrier.h"

typedef struct {
    const Model *model;
    const Plan *plan;
    const StateRecord *row;
    DecodeSettings settings;
    const Costs *costs; /* may be null */
    bool policy_is_exact;
    Qp *qp;
    double *covariance; /* the QP's, if it changes with the state; else null */
    Barrier *barrier;
    Policy exact; /* no model if the problem has no finite closed form */
    WealthAdjoints adjoints;
    Hamiltonian hamiltonian;
    double *shifts; /* L zeta_X, and then its move in each replicate */
    double *drift, *other_drift, *other_shift, *other_weights, *far_drift, *far_squares;
} Decider;

Status decider_create(Arena *arena, const Model *model, const Plan *plan, const StateRecord *row,
                      const DecodeSettings *settings, const Costs *costs, Decider *decider);

/* Fills the QP's action and its standard errors, or says why there is none. They are filled
 * too if they miss the tolerance. */
StateStatus decider_choose(Decider *decider, double *record);

/* errors.c. Fills the standard and total errors of the QP's action; false if the curvature is lost
 * in the noise. */
bool decider_find_errors(Decider *decider, double *record);
bool decider_meets_se(const Decider *decider, const double *record);

/* The larger of the two errors from `causes` (a bit for each), over what a good state may have. */
double decider_excess(const Decider *decider, const double *record, unsigned causes);

/* Records the status. If it has weights, decider_choose has just found them, and `diagnose` fills
 * every other decision and comparison; if not, all those are NaN. */
void decider_finish(Decider *decider, StateStatus status, bool diagnose, double *record);

/* What the decoder reads of some adjoints. Their L zeta_X is left in `shift`. */
WealthAdjoints decider_read(const Decider *decider, const double *record, AdjointFields fields,
                            double *shift);

/* Sets all the fields of `parts` to NaN. */
void row_blank(const StateRecord *row, unsigned parts, double *record);
