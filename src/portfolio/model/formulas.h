/* The parts of a problem that are formulas of time and the factors. With W for wealth,
 *
 *     dW = (W (r + u.alpha) + I - c) dt + W (s u).L dB        dY = b dt + g F dB
 *     J  = int D (U(c) + mortality bequest_at_death B(W)) dt + bequest D(T) B(W)
 *
 * where s and g scale the market's fixed shocks, and D discounts at discount + mortality.
 * Paths carry the surplus X = W - floor, whose inflow is I + r floor - floor'. */
#pragma once

#include "formula/formula.h"
#include "portfolio/model/problem.h"
#include "portfolio/model/utility.h"

/* The graph's first variables. */
enum { VARIABLE_TIME, VARIABLE_WEALTH, VARIABLE_CONSUMPTION, VARIABLE_FACTORS };

enum {
    MAX_VARIABLES = VARIABLE_FACTORS + MAX_FACTORS,
    MAX_JUMPS = 250,
    MAX_FLAGGED_JUMPS = 6, /* the critic is told its side of each, if there are no more */
};

/* The coefficients at one state. Consumption is a share of wealth. */
typedef struct {
    double rate, income, floor, inflow, mortality, min_rate, max_rate;
    double *drift, *factor_scale;  /* k */
    double *excess_return, *scale; /* n */
} Coefficients;

/* A utility, and its first two derivatives. */
enum { UTILITY_VALUE, UTILITY_SLOPE, UTILITY_CURVATURE, UTILITY_ORDERS };

struct Formulas {
    FormulaGraph *graph;
    Formula rate, income, floor, inflow, mortality;
    Formula utility[UTILITY_ORDERS], terminal[UTILITY_ORDERS];
    Formula drift[MAX_FACTORS], factor_scale[MAX_FACTORS];
    Formula *premium; /* n: what is added to the market's excess return and loading */
    Formula *scale;   /* n */
    bool positive[MAX_FACTORS];
    bool one_scale;   /* all assets have the same */
    bool allows_debt; /* the floor falls below 0; not known in a restored problem */
    bool scale_free;  /* power utility, and no income or floor */
    /* The times that get a node: every jump, and the kinks if they are few. */
    double breaks[MAX_JUMPS], jumps[MAX_FLAGGED_JUMPS];
    size_t break_count, jump_count;
    /* From a pilot simulation, and not in a restored problem. Positive factors are in logs. */
    double centre[MAX_FACTORS], spread[MAX_FACTORS], reversion[MAX_FACTORS];
    double mean_inflow;
    /* This rank's work space. */
    FormulaWork *coefficient_work, *utility_work, *terminal_work, *mortality_work;
    double *outputs;
    Coefficients at;
};

/* Makes the work space. */
Status formulas_compile(Arena *arena, Problem *problem);

/* Collective: part of problem_share. */
Status formulas_share(Arena *arena, Problem *problem);

/* The result lasts until the next call. */
const Coefficients *formulas_at(const Problem *problem, const double *state);

double formulas_mortality(const Formulas *formulas, double time);

/* The utility of consumption. Its degree is 0, and it has no kernel for blocks. */
Utility formulas_utility(const Formulas *formulas);

/* BAD_INPUT unless the model makes sense at the state. A problem without formulas passes. */
Status formulas_check_state(const Problem *problem, const double *state);

/* Turns a state's surplus into its wealth. A floor below zero counts as zero. */
void formulas_add_floor(const Problem *problem, double *state);

/* The factor that is `spreads` from its centre. */
double formulas_factor_at(const Formulas *formulas, size_t factor, double spreads);

/* Sets the ranges of the surplus, where wealth matters, and of the factors. */
void formulas_default_ranges(const Problem *problem, double (*ranges)[2]);

/* The pilot simulation, from today's state. It fills centre, spread, reversion and mean_inflow. */
Status formulas_survey(const Problem *problem);
