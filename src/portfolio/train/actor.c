#include <math.h>
#include <string.h>

#include "portfolio/model/consumption.h"
#include "portfolio/model/myopic.h"
#include "portfolio/policy/chart.h"
#include "portfolio/train/train.h"

/* In spreads of a factor over the horizon: how far from its mean paths start, and how much further
 * an actor's input follows it. */
static const double START_SPREADS = 3, INPUT_SPREADS = 2;

StateRanges train_ranges(const Problem *problem, const TrainSettings *settings,
                         const StateRanges *queries) {
    const Market *market = &problem->market;
    StateRanges ranges = states_default_ranges(problem);
    memcpy(ranges.range[STATE_WEALTH], settings->wealth, sizeof(settings->wealth));
    for (size_t j = 0; j < market->factors; j++) {
        double *range = ranges.range[STATE_FACTORS + j], mean = market->long_run_mean[j];
        double reach = START_SPREADS * market_factor_spread(market, j, problem->investor.horizon);
        range[0] = fmin(mean - reach, queries ? queries->range[STATE_FACTORS + j][0] : mean);
        range[1] = fmax(mean + reach, queries ? queries->range[STATE_FACTORS + j][1] : mean);
    }
    return ranges;
}

/* Maps the range to [-2, 2]. Beyond [low, high] the input stands still, so that an actor cannot
 * run away where it was never trained. */
static InputScaling scale_range(const double range[2], double low, double high) {
    double width = range[1] - range[0];
    return (InputScaling){low, high, (range[0] + range[1]) / 2, 4 / (width > 0 ? width : range[1])};
}

static void scale_inputs(const Problem *problem, const StateRanges *ranges, bool plain,
                         Actor *actor) {
    const double *wealth = ranges->range[STATE_WEALTH];
    InputScaling *input = actor->input;
    if (actor->reads_wealth) *input++ = scale_range(wealth, 0, 1.5 * wealth[1]);
    for (size_t j = 0; j < problem->market.factors; j++) {
        const double *range = ranges->range[STATE_FACTORS + j];
        double room = INPUT_SPREADS * market_factor_spread(&problem->market, j, actor->horizon);
        *input++ = scale_range(range, range[0] - room, range[1] + room);
    }
    *input = scale_range((double[]){0, 1}, 0, 1);
    for (size_t i = 0; plain && i < actor->net.width[0]; i++)
        actor->input[i] = (InputScaling){-INFINITY, INFINITY, 0, 1};
}

static Status start_myopic(const Model *model, Actor *actor) {
    SCRATCH(scratch);
    Chart chart;
    double *weights = NULL, growth = 0;
    TRY(NEW(&scratch, weights, model->assets));
    TRY(chart_create(&scratch, model->problem, actor, &chart));
    TRY(myopic_at_means(model->problem, weights, &growth));
    double rate = best_consumption(&model->problem->investor, growth, actor->horizon / 2);
    chart_invert(&chart, weights, rate, net_flatten_output(&actor->net));
    return OK;
}

/* Softplus turns a zero output into a weight of 0.69, and 100 of those into ruin, so its random
 * outputs are centred on weights of 1 / n. */
static void start_random(const Model *model, Actor *actor) {
    float *biases = actor->net.parameters + net_size(&actor->net) - net_outputs(&actor->net);
    for (size_t i = 0; actor->chart == CHART_SOFTPLUS && i < model->assets; i++)
        biases[i] -= logf((float)model->assets);
}

Status actor_create(Arena *arena, const Model *model, const TrainSettings *settings,
                    const StateRanges *ranges, Actor *actor) {
    const Problem *problem = model->problem;
    *actor =
        (Actor){.net = {.layers = settings->hidden_layers + 1, .activation = settings->activation},
                .chart = problem_chart(problem),
                .horizon = problem->investor.horizon,
                .reads_wealth = settings->wealth_input};
    Net *net = &actor->net;
    net->width[0] = actor->reads_wealth + model->factors + 1;
    memcpy(net->width + 1, settings->hidden_width, settings->hidden_layers * sizeof(size_t));
    net->width[net->layers] =
        model->assets + (actor->chart == CHART_SOFTMAX) + problem->investor.consumes;
    TRY(NEW(arena, net->parameters, net_size(net)));
    net_randomise(net, (RandomStream){.seed = settings->seed, .purpose = PURPOSE_INITIAL_WEIGHTS});
    scale_inputs(problem, ranges, settings->plain, actor);
    if (actor->chart == CHART_RADIAL) {
        Interior interior;
        TRY(mandate_interior(arena, &problem->mandate, &interior));
        actor->centre = interior.centre;
    }
    if (settings->start == START_MYOPIC) return start_myopic(model, actor);
    start_random(model, actor);
    return OK;
}
