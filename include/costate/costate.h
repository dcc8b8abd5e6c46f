/* Costate's C API: what to hold at a state of a portfolio problem. See docs/api.md.
 *
 * All work is done in the calling thread. The library needs no launcher, never starts MPI, and
 * never prints or exits.
 *
 * Ownership: the caller owns every argument, and no pointer is kept after a call returns. A handle
 * is the caller's until costate_close. Returned text is the library's, and is never to be freed.
 *
 * Threads: a handle serves one thread at a time, and different handles may work at once. Open one
 * at a time, and not while another thread uses HDF5. */
#ifndef COSTATE_COSTATE_H
#define COSTATE_COSTATE_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#pragma GCC visibility push(default)

enum { COSTATE_MAX_FACTORS = 16 };

/* A problem with its best policy. */
typedef struct Costate Costate;

/* The program's exit statuses. After any but COSTATE_OK, costate_message says why. */
typedef enum {
    COSTATE_OK = 0,
    COSTATE_FAILED = 1,    /* the machine, a library or the training failed */
    COSTATE_BAD_INPUT = 2, /* an argument or a file is wrong */
    COSTATE_FLAGGED = 3,   /* the decision is filled in, but its status is not good */
} CostateCode;

/* As /states/status in a result. */
typedef enum {
    COSTATE_STATE_GOOD = 0,
    COSTATE_STATE_NON_FINITE = 1,       /* a path overflowed; all values are NaN */
    COSTATE_STATE_BAD_CURVATURE = 2,    /* the Hamiltonian is not concave; all values are NaN */
    COSTATE_STATE_UNSOLVED = 3,         /* the decoder failed; all values are NaN */
    COSTATE_STATE_HEAVY_TAILS = 4,      /* there are values, but their errors are unreliable */
    COSTATE_STATE_MISSED_TOLERANCE = 5, /* there are values, with errors above the tolerance */
} CostateStatus;

typedef struct {
    double wealth;         /* above 0 */
    double horizon;        /* years left: above 0, and at most costate_horizon */
    const double *factors; /* in the order of costate_factor_name; null if there are none */
    size_t factor_count;   /* must equal costate_factor_count */
    uint32_t row;          /* picks the random numbers: those of this row of a result's states */
} CostateState;

typedef struct {
    double *weights;    /* the caller's array, for each asset's share of wealth */
    double *weights_se; /* the same for their standard errors; may be null */
    double consumption_rate, consumption_rate_se; /* as shares of wealth a year */
    CostateStatus status;
} CostateDecision;

/* A batch of states, by column. Each array has `count` values. */
typedef struct {
    size_t count;
    const double *wealth, *horizon;
    const double *const *factors; /* an array for each factor; null if there are none */
    size_t factor_count;
    uint32_t first_row; /* state i has the row first_row + i, and messages call it by that */
} CostateStates;

/* The caller's arrays, each with a row for every state. All but `weights` may be null. */
typedef struct {
    double *weights, *weights_se;                   /* a value for each asset */
    double *consumption_rate, *consumption_rate_se; /* one value */
    /* One value: 95% bounds from all causes, on a weight and on consumption as a share of it. */
    double *weights_error, *consumption_error;
    int32_t *status; /* one CostateStatus */
    /* The adjoints, as in a result: lambda, and the wealth rows of P and zeta. */
    double *lambda, *lambda_se, *p, *p_se; /* for wealth, then each factor */
    double *zeta, *zeta_se;                /* for each asset's own noise, then each factor's */
} CostateDecisions;

/* Reads a job, and trains and improves its policy if it asks, which may take minutes. `sets` is
 * null, or a null-terminated list of "KEY=VALUE" as for --set. On failure *costate is null. */
CostateCode costate_open_job(const char *path, const char *const *sets, Costate **costate);

/* The same from the job's YAML text. Its files are sought from the working directory. */
CostateCode costate_open_text(const char *text, const char *const *sets, Costate **costate);

/* Reads a finished result, with its best policy. No other file is needed, and the
 * result is closed again on return. `sets` may change keys under decode and costs. */
CostateCode costate_open_result(const char *path, const char *const *sets, Costate **costate);

/* Frees the handle and its names. Null is allowed. */
void costate_close(Costate *costate);

/* These five need an open handle. Names last as long as it does, and are null past the count. */
size_t costate_asset_count(const Costate *costate);
size_t costate_factor_count(const Costate *costate);
const char *costate_asset_name(const Costate *costate, size_t asset);
const char *costate_factor_name(const Costate *costate, size_t factor);
double costate_horizon(const Costate *costate); /* the investor's, or the actor's if shorter */

/* Writes today's state: wealth, the horizon, and then each factor. */
void costate_today(const Costate *costate, double *state);

/* Harvests the adjoints at the state, with the job's tolerance or budget, and decodes them. The
 * answer does not depend on earlier calls. `holdings` is each asset's current weight, or null for
 * the job's costs.holdings; it matters only under costs or max_turnover. Holdings from which that
 * cap leaves no portfolio are COSTATE_BAD_INPUT. On COSTATE_BAD_INPUT and COSTATE_FAILED
 * the decision is untouched. */
CostateCode costate_decide(Costate *costate, const CostateState *state, const double *holdings,
                           CostateDecision *decision);

/* The policy's own action, without simulation. It has no error estimate, and ignores costs
 * and max_turnover.
 * `weights` has room for every asset; `consumption_rate` may be null. */
CostateCode costate_act(Costate *costate, const CostateState *state, double *weights,
                        double *consumption_rate);

/* As costate_decide at each state. `holdings` is null, or has a row for each. COSTATE_FLAGGED says
 * that some state is, and all are filled in. A bad state is refused before any is worked. */
CostateCode costate_decide_batch(Costate *costate, const CostateStates *states,
                                 const double *holdings, const CostateDecisions *decisions);

/* As costate_act at each state, and several times faster. `weights` has a row for each state, and
 * `consumption_rates` a value, unless it is null. After a failure both may be partly filled. */
CostateCode costate_act_batch(Costate *costate, const CostateStates *states, double *weights,
                              double *consumption_rates);

/* Why this thread's last call was not COSTATE_OK. It lasts until the thread's next call. */
const char *costate_message(void);

/* As "0.1.0". */
const char *costate_version(void);

#pragma GCC visibility pop

#ifdef __cplusplus
}
#endif

#endif
