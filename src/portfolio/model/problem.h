/* A portfolio problem and how it is to be solved, as validated numbers. Matrices are row-major. */
#pragma once

#include "core/net/net.h"
#include "qp/mandate.h"

typedef struct Market {
    size_t assets, factors; /* n, k */
    double rate;
    double *excess_return;    /* alpha, n */
    double *covariance;       /* Sigma, n x n */
    double *loading;          /* A, n x k */
    double *cross_covariance; /* C, n x k */
    double mean_reversion[MAX_FACTORS], long_run_mean[MAX_FACTORS];
    double initial[MAX_FACTORS];                         /* today's factors */
    double factor_covariance[MAX_FACTORS * MAX_FACTORS]; /* k x k */
    char **asset_names, **factor_names;                  /* on rank 0 only */
    const struct Calibration *calibration; /* likewise; null unless a history was just fitted */
    struct Market *fitted; /* on rank 0 only: as it was before the job added factors; else null */
} Market;

typedef struct {
    double risk_aversion, horizon, discount, bequest;
    bool consumes;
    double min_rate, max_rate;
    double wealth; /* today's */
    double bequest_at_death;
} Investor;

typedef struct {
    double *holdings;              /* n weights; null unless trading is charged or capped */
    double *proportional, *impact; /* n each, with the holdings */
    bool has_impact;               /* some is above 0 */
    double holding_period;         /* as stated; else 0 */
    double period;                 /* years between trades */
    double *stays;                 /* n: in periods, by look_ahead.h; null if a period is stated */
} Costs;

/* How a network's outputs become feasible weights. The radial chart serves any bounds and rows. */
typedef enum { CHART_IDENTITY, CHART_SOFTPLUS, CHART_SOFTMAX, CHART_RADIAL } ChartKind;

#define CHART_NAMES "identity", "softplus", "softmax", "radial"

/* The network reads scale * (clip(value, low, high) - centre). */
typedef struct {
    double low, high, centre, scale;
} InputScaling;

/* Inputs: wealth if it is read, the factors, and remaining horizon / horizon. Outputs: one for
 * each asset, one more (cash) under softmax, and one more for consumption. The chart's bounds are
 * the problem's mandate and the investor's rates. */
typedef struct {
    Net net;
    ChartKind chart;
    double horizon;
    bool reads_wealth;
    InputScaling input[MAX_FACTORS + 2];
    double *centre; /* the radial chart's; null for the one that mandate_interior finds */
} Actor;

/* The years over which the problem changes much: just after a state, just before the horizon, and
 * in between. They set the time grid. */
typedef struct {
    double start, end, middle;
} TimeScales;

/* policy/critic.h has the formulas. The network reads (Y - centre) / reach, and the horizon. */
typedef struct {
    Net net;     /* no layers for the closed form, and for the myopic policy */
    bool exact;  /* it is the closed form */
    bool myopic; /* its row is that of the myopic policy, and its QP does not hedge */
    double horizon, growth;
    TimeScales scales;
    double centre[MAX_FACTORS], reach[MAX_FACTORS], unit[1 + MAX_FACTORS];
    /* Under formulas: the range of the surplus at which paths start, and that of the resources. */
    double wealth[4];
    /* Under scale-free formulas: the paths are its own, but the policy is myopic. */
    bool only_tilts;
} Critic;

/* A file holds an actor or a critic. POLICY_TRAIN trains an actor. */
typedef enum { POLICY_EXACT, POLICY_FILE, POLICY_TRAIN, POLICY_CRITIC } PolicyKind;
typedef enum { START_MYOPIC, START_RANDOM } TrainingStart;

typedef struct {
    uint64_t seed;
    size_t epochs, batch, steps;
    size_t ahead; /* of a critic: the most epochs whose paths are walked at once */
    size_t hidden_layers, hidden_width[MAX_LAYERS];
    Activation activation;
    double learning_rate, clip;
    bool wealth_input;
    TrainingStart start;
    bool plain; /* the paper's recipe: untilted utility, raw inputs, a constant learning rate */
    double wealth[2];
    size_t checkpoint_count, checkpoints[MAX_CHECKPOINTS]; /* epochs, rising */
} TrainSettings;

typedef enum { COUPLED, ANCHORED, RAW_MOMENT, TILTED } Estimator;

#define ESTIMATOR_NAMES "coupled", "anchored", "raw_moment", "tilted"

typedef enum { FIXED_LATENT, FEEDBACK } Graph;
typedef enum { SAMPLING_SOBOL, SAMPLING_RANDOM } Sampling;

typedef struct {
    size_t steps, paths, outer_paths, inner_paths; /* with a tolerance, of the first round */
    Estimator estimator;
    Graph graph;
    Sampling sampling;
    bool holdout, extrapolate;
    bool checks_policy;     /* the record holds the adjoints under a second policy */
    double total_tolerance; /* on the total errors; 0 in an experiment, whose steps never rise */
    double tolerance;       /* on a weight's standard error; 0 for none */
    size_t max_paths;       /* the cap on a state's main bank under a tolerance */
} HarvestSettings;

/* No state is good with a larger error than this, whatever the tolerance. */
#define WORST_GOOD_ERROR 0.01

typedef enum { DECODE_QP, DECODE_BARRIER } DecodeMethod;

typedef struct {
    DecodeMethod method;
    bool shift, hedging;
    bool compare; /* also run the barrier decoder when the method is qp */
    double epsilon;
} DecodeSettings;

typedef struct {
    size_t rounds; /* at most, after the critic's first */
    size_t states, epochs;
    double tolerance; /* a decision that moves less than this has settled */
} ImproveSettings;

/* Holds no pointers. */
typedef struct {
    uint64_t seed;
    size_t states;
    PolicyKind policy;
    bool has_critic; /* the closed form or a trained one, whatever the policy */
    bool improves;   /* the states are harvested again, under the critic */
    TrainSettings train, critic;
    HarvestSettings harvest, best_harvest; /* the second is the tilted one, under the critic */
    DecodeSettings decode;
    ImproveSettings improve;
} Settings;

typedef struct Formulas Formulas; /* model/formulas.h */

/* A definition by a table in time. */
typedef struct {
    const char *name;
    size_t rows;
    double *time, *value;
} TimeTable;

typedef struct {
    Formulas *formulas; /* null if the market is linear and the investor's numbers are constant */
    TimeTable *tables;  /* on rank 0 only */
    size_t table_count;
    Market market;
    Investor investor;
    Mandate mandate; /* row 0 is the total invested, if that is limited */
    Costs costs;
    Settings settings;
    Actor actor;   /* no layers unless the policy is an actor that has been read or trained */
    Critic frozen; /* no layers unless the policy is a critic from a file */
    Critic critic, earlier; /* the second is the first as it was earlier in its training */
} Problem;

/* A state is the record (wealth, horizon, factors...). */
enum { STATE_WEALTH, STATE_HORIZON, STATE_FACTORS };

static inline size_t state_size(const Market *market) {
    return STATE_FACTORS + market->factors;
}

void problem_today(const Problem *problem, double *state);

/* The simplest chart whose image fills the problem's mandate; radial if that caps the weights,
 * though no chart keeps such a cap. */
ChartKind problem_chart(const Problem *problem);

/* Whether a path's step goes mostly on the QP. Its work is then cut finer, for more ranks. */
bool problem_has_dear_steps(const Problem *problem);

bool problem_has_closed_form(const Problem *problem);

/* Zeroed arrays, for a market whose counts of assets and factors are set. */
Status market_allocate(Arena *arena, Market *market);

/* The covariance of asset returns and then factors, (n + k) x (n + k). */
void market_joint_covariance(const Market *market, double *joint);

/* A factor's spread about its long-run mean after `years`. */
double market_factor_spread(const Market *market, size_t factor, double years);

/* Collective: gives rank 0's problem to the other ranks. */
Status problem_share(Arena *arena, Problem *problem);

/* Collective: the arrays of a mandate whose struct has been shared. */
Status mandate_share(Arena *arena, Mandate *mandate);
