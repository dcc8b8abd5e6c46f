#include "backtest/metrics.h"

#include <math.h>

#include "core/random/random.h"

char *const METRIC_NAMES[METRICS] = {"return", "volatility", "sharpe",   "sortino",
                                     "calmar", "drawdown",   "turnover", "cost"};

typedef struct {
    double excess, squares, shortfalls, turnover, cost, drawdown;
    double level, peak;
} TrackTotals;

/* An excess return at the level of rounding counts as 0, so that no ratio is made of noise. */
static TrackTotals add_up(Track track, const size_t *order, size_t days,
                          const double *cash_growth) {
    TrackTotals totals = {.level = 1, .peak = 1};
    for (size_t j = 0; j < days; j++) {
        size_t d = order[j];
        double growth = track.wealth[d + 1] / track.wealth[d], excess = growth - cash_growth[d];
        if (fabs(excess) < 1e-15) excess = 0;
        totals.excess += excess;
        totals.squares += excess * excess;
        totals.shortfalls += excess < 0 ? excess * excess : 0;
        totals.turnover += track.turnover[d];
        totals.cost += track.cost[d] / track.wealth[d];
        totals.level *= growth;
        if (totals.level > totals.peak) totals.peak = totals.level;
        if (totals.level < totals.peak * (1 - totals.drawdown))
            totals.drawdown = 1 - totals.level / totals.peak;
    }
    return totals;
}

static double ratio(double above, double below) {
    return below > 0 ? above / below : NAN;
}

/* Of the days in `order`. A ruined strategy has no figures. */
static void measure(const Backtest *backtest, Track track, const size_t *order,
                    const double *cash_growth, double *figures) {
    double days = (double)backtest->days, per_year = backtest->rules.per_year;
    TrackTotals totals = add_up(track, order, backtest->days, cash_growth);
    double mean = totals.excess / days, compound = pow(totals.level, per_year / days) - 1;
    double volatility = sqrt(per_year * fmax(totals.squares - days * mean * mean, 0) / (days - 1));
    const double all[METRICS] = {compound,
                                 volatility,
                                 ratio(per_year * mean, volatility),
                                 ratio(per_year * mean, sqrt(per_year * totals.shortfalls / days)),
                                 ratio(compound, totals.drawdown),
                                 totals.drawdown,
                                 totals.turnover / days,
                                 per_year * totals.cost / days};
    for (size_t m = 0; m < METRICS; m++)
        figures[m] = track.wealth[backtest->days] > 0 ? all[m] : NAN;
}

size_t metrics_block(size_t days) {
    return (size_t)round(cbrt((double)days));
}

static void resample(const Backtest *backtest, size_t number, size_t *order) {
    RandomStream stream = {backtest->rules.seed, PURPOSE_BOOTSTRAP, .item = (uint32_t)number};
    size_t days = backtest->days, block = metrics_block(days);
    for (size_t first = 0; first < days; first += block) {
        size_t start = (size_t)(random_uniform(stream, first) * (double)days);
        for (size_t j = 0; j < block && first + j < days; j++)
            order[first + j] = (start + j) % days;
    }
}

static void measure_all(const Backtest *backtest, const Track *tracks, const size_t *order,
                        const double *cash_growth, Figures figures) {
    for (size_t s = 0; s < STRATEGIES; s++)
        measure(backtest, tracks[s], order, cash_growth, figures[s]);
    for (size_t s = 1; s < STRATEGIES; s++)
        for (size_t m = 0; m < METRICS; m++)
            figures[STRATEGIES + s - 1][m] = figures[DECODER][m] - figures[s][m];
}

Status metrics_score(const Backtest *backtest, const Track tracks[STRATEGIES], Scores *scores) {
    SCRATCH(scratch);
    size_t *order = NULL;
    Figures drawn, sum = {{0}}, squares = {{0}};
    TRY(NEW(&scratch, order, backtest->days));
    double *cash_growth = NULL;
    TRY(NEW(&scratch, cash_growth, backtest->days));
    for (size_t d = 0; d < backtest->days; d++) {
        order[d] = d;
        cash_growth[d] =
            exp(backtest->panel.cash[backtest->first + d + 1] / backtest->rules.per_year);
    }
    measure_all(backtest, tracks, order, cash_growth, scores->value);
    for (size_t number = 0; number < backtest->rules.resamples; number++) {
        resample(backtest, number, order);
        measure_all(backtest, tracks, order, cash_growth, drawn);
        for (size_t s = 0; s < LENGTH(drawn); s++)
            for (size_t m = 0; m < METRICS; m++) {
                double deviation = drawn[s][m] - scores->value[s][m];
                sum[s][m] += deviation, squares[s][m] += deviation * deviation;
            }
    }
    double count = (double)backtest->rules.resamples;
    for (size_t s = 0; s < LENGTH(drawn); s++)
        for (size_t m = 0; m < METRICS; m++)
            scores->error[s][m] =
                sqrt(fabs(squares[s][m] - sum[s][m] * sum[s][m] / count) / (count - 1));
    return OK;
}
