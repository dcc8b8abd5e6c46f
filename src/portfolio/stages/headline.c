/* The head of a summary: today's weights and consumption, their parts and their errors. */
#include <math.h>

#include "portfolio/stages/answer.h"
#include "portfolio/stages/parts.h"
#include "runtime/wording.h"

enum { MOST_ROWS = 6, MOST_FACTORS = 3, NAME_WIDTH = 22 };
enum { WEIGHT_COLUMN, MYOPIC_COLUMN, HEDGING_COLUMN, REST_COLUMN, TRADE_COLUMN, COLUMNS };

static const double UNSEEN = 5e-5; /* a weight that prints as 0.00% */

static void print_state(FILE *out, const Problem *problem, const Answer *answer) {
    const double *state = answer->state;
    char factors[NAME_CAPACITY] = "";
    for (size_t f = 0; f < size_min(answer->factors, MOST_FACTORS); f++)
        name_format(factors, "%s, %s = %.4g", NAME("%s", factors),
                    fitted_text(problem->market.factor_names[f], NAME_WIDTH, false).text,
                    state[STATE_FACTORS + f]);
    fputc('\n', out);
    paragraph(out, "%s: wealth %s, %.4g year%s to go%s%s",
              state_is_today(problem, state) ? "Today" : "The first state, which is not today's",
              given_amount_text(state[STATE_WEALTH]).text, state[STATE_HORIZON],
              state[STATE_HORIZON] == 1 ? "" : "s", factors,
              answer->factors > MOST_FACTORS ? ", ..." : "");
}

/* The rest is the shift's demand, and what a barrier moves. */
static double cell_of(const Answer *answer, size_t column, size_t i) {
    if (column == WEIGHT_COLUMN) return answer->weights[i];
    if (column == MYOPIC_COLUMN) return answer->myopic[i];
    if (column == HEDGING_COLUMN) return answer->unshifted[i] - answer->myopic[i];
    if (column == REST_COLUMN) return answer->weights[i] - answer->unshifted[i];
    return answer->orders ? answer->orders[i] : 0;
}

static void choose_columns(const Answer *answer, bool *shown) {
    for (size_t i = 0; i < answer->assets; i++)
        shown[REST_COLUMN] |= fabs(cell_of(answer, REST_COLUMN, i)) >= UNSEEN;
    shown[WEIGHT_COLUMN] = true;
    shown[HEDGING_COLUMN] = answer->factors > 0;
    shown[MYOPIC_COLUMN] = shown[HEDGING_COLUMN] || shown[REST_COLUMN];
    shown[TRADE_COLUMN] = answer->orders != NULL;
}

static void print_row(FILE *out, const char *name, const bool *shown, const double *cells) {
    fprintf(out, "  %s", fitted_text(name, NAME_WIDTH, true).text);
    for (size_t c = 0; c < COLUMNS; c++)
        if (shown[c] && fabs(cells[c]) >= 1e3)
            fprintf(out, " %9.2g%%", 100 * cells[c]);
        else if (shown[c])
            fprintf(out, c > MYOPIC_COLUMN ? " %+9.2f%%" : " %9.2f%%",
                    fabs(cells[c]) < UNSEEN ? 0 : 100 * cells[c]);
    fputc('\n', out);
}

static void print_holdings(FILE *out, const Answer *answer) {
    static const char *const heads[COLUMNS] = {"weight", "= myopic", "+ hedging", "+ other",
                                               "trade"};
    size_t largest[MOST_ROWS + 1], held = 0;
    size_t count = answer_largest(answer, MOST_ROWS + (answer->assets == MOST_ROWS + 1), largest);
    double others[COLUMNS] = {0}, cash[COLUMNS] = {[WEIGHT_COLUMN] = 1, [MYOPIC_COLUMN] = 1};
    bool shown[COLUMNS] = {0};
    choose_columns(answer, shown);
    fprintf(out, "  %*s", NAME_WIDTH, "");
    for (size_t c = 0; c < COLUMNS; c++) {
        if (shown[c]) fprintf(out, " %10s", heads[c]);
        for (size_t i = 0; i < answer->assets; i++) others[c] += cell_of(answer, c, i);
        cash[c] -= others[c];
    }
    fputc('\n', out);
    for (size_t i = 0; i < answer->assets; i++) held += answer->weights[i] != 0;
    for (size_t row = 0; row < count; row++) {
        double cells[COLUMNS];
        for (size_t c = 0; c < COLUMNS; c++)
            others[c] -= cells[c] = cell_of(answer, c, largest[row]);
        held -= cells[WEIGHT_COLUMN] != 0;
        print_row(out, answer->asset_names[largest[row]], shown, cells);
    }
    if (count < answer->assets)
        print_row(out, NAME("%zu more (%zu held)", answer->assets - count, held), shown, others);
    print_row(out, cash[WEIGHT_COLUMN] < -UNSEEN ? "cash (borrowed)" : "cash", shown, cash);
    if (shown[HEDGING_COLUMN])
        paragraph(out,
                  "Myopic is what today's returns call for; hedging guards against their change.");
    if (shown[REST_COLUMN])
        paragraph(out, "Other is the policy's shift (zeta), or the push of a barrier.");
}

static double largest_distance(const Answer *answer, const double *values, const double *from) {
    double largest = 0;
    for (size_t i = 0; i < answer->assets; i++)
        largest = fmax(largest, fabs(values[i] - (from ? from[i] : 0)));
    return largest;
}

/* An experiment measures some causes only, and a result may hold standard errors alone. */
static void print_error(FILE *out, const Problem *problem, const Answer *answer) {
    const DecodeSettings *decode = &problem->settings.decode;
    bool lacks_step = isnan(answer->error_parts[CAUSE_TIME_STEP]);
    bool lacks_policy = isnan(answer->error_parts[CAUSE_POLICY]);
    double error = answer->error[DECIDED_WEIGHTS];
    if (isnan(error))
        paragraph(out, "A weight's standard error is at most %s of wealth, from sampling alone.",
                  bound_text(largest_distance(answer, answer->weights_se, NULL)).text);
    else if (lacks_step || lacks_policy)
        paragraph(out,
                  "Error: at most %s of wealth in any weight (95%% bound), leaving out that of "
                  "%s.",
                  bound_text(error).text,
                  !lacks_step    ? "the policy"
                  : lacks_policy ? "the time step and the policy"
                                 : "the time step");
    else
        paragraph(out, "Error: at most %s of wealth in any weight (95%% bound).",
                  bound_text(error).text);
    if (!isnan(error) && (lacks_step || lacks_policy))
        paragraph(out, "To measure all of it, use costate run with --set tolerance=0.002");
    if (answer->closed_form && !answer->orders && (lacks_step || lacks_policy))
        paragraph(out, "The optimum is known in closed form: no weight is more than %s from it.",
                  bound_text(largest_distance(answer, answer->weights, answer->closed_form)).text);
    if (!answer->factors)
        paragraph(out, "With no factors, there is nothing to hedge.");
    else if (!decode->hedging)
        paragraph(out, "The job leaves out the hedging demand, so these are not the best weights.");
    if (decode->method == DECODE_BARRIER)
        paragraph(out, "These are the barrier's weights; the error is that of the QP's.");
}

/* A share of wealth would puzzle one who spends an income. */
static void print_consumption(FILE *out, const Answer *answer) {
    double error = answer->error[DECIDED_CONSUMPTION];
    bool partial = isnan(answer->error_parts[CAUSE_TIME_STEP] + answer->error_parts[CAUSE_POLICY]);
    double money = answer->consumption_rate * answer->state[STATE_WEALTH];
    paragraph(out, "Consume %s a year%s%s.", amount_text(money).text,
              answer->consumption_rate > 1
                  ? ""
                  : NAME(" (%.2f%% of wealth)", 100 * answer->consumption_rate),
              isnan(error) ? ""
                           : NAME(", to within %s of that amount%s", bound_text(error).text,
                                  partial ? ", leaving out the same" : ""));
}

Status summarise_today(Session *session) {
    const Problem *problem = &((const Solver *)session->context)->problem;
    FILE *out = session->summary;
    Answer answer;
    TRY(answer_read(session->arena, session->store, &answer));
    print_state(out, problem, &answer);
    if (!status_has_weights(answer.status)) {
        paragraph(out, "There are no weights: this state failed.");
        return OK;
    }
    print_holdings(out, &answer);
    print_error(out, problem, &answer);
    if (problem->investor.consumes) print_consumption(out, &answer);
    if (answer.status == STATE_HEAVY_TAILS)
        paragraph(out, "This state is flagged for heavy tails: its error may be far larger.");
    if (answer.status == STATE_MISSED_TOLERANCE)
        paragraph(out, "This state is flagged: it missed the tolerance.");
    return OK;
}
