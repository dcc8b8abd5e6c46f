/* api_ask job|result FILE [KEY=VALUE...] answers each line of standard input,
 *
 *     ROW WEALTH HORIZON FACTORS... [HOLDINGS...]
 *
 * with the line: code, status, weights, rate, their errors, and the policy's weights and rate. */
#include <costate/costate.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { MOST_ASSETS = 64, MOST_NUMBERS = 3 + COSTATE_MAX_FACTORS + MOST_ASSETS };

static size_t read_numbers(char *text, double *numbers) {
    size_t count = 0;
    for (char *end = NULL; count < MOST_NUMBERS; text = end, count++) {
        numbers[count] = strtod(text, &end);
        if (end == text) break;
    }
    return count;
}

static void print_action(const double *weights, size_t assets, double rate) {
    for (size_t i = 0; i < assets; i++) printf(" %.17g", weights[i]);
    printf(" %.17g", rate);
}

static CostateCode answer(Costate *costate, char *line) {
    double numbers[MOST_NUMBERS] = {0}, weights[MOST_ASSETS], errors[MOST_ASSETS], rate = 0;
    size_t count = read_numbers(line, numbers);
    size_t n = costate_asset_count(costate), k = costate_factor_count(costate);
    if (n > MOST_ASSETS) abort();
    CostateState state = {numbers[1], numbers[2], numbers + 3, k, (uint32_t)numbers[0]};
    CostateDecision decision = {.weights = weights, .weights_se = errors};
    CostateCode code =
        costate_decide(costate, &state, count > 3 + k ? numbers + 3 + k : NULL, &decision);
    if (code != COSTATE_OK && code != COSTATE_FLAGGED) return code;
    printf("%d %d", code, decision.status);
    print_action(weights, n, decision.consumption_rate);
    print_action(errors, n, decision.consumption_rate_se);
    code = costate_act(costate, &state, weights, &rate);
    print_action(weights, n, rate);
    putchar('\n');
    return code;
}

int main(int count, char **words) {
    if (count < 3) abort();
    char line[4096];
    Costate *costate = NULL;
    CostateCode code = (strcmp(words[1], "job") == 0 ? costate_open_job : costate_open_result)(
        words[2], (const char *const *)words + 3, &costate);
    while (code == COSTATE_OK && fgets(line, sizeof(line), stdin)) code = answer(costate, line);
    if (code != COSTATE_OK) fputs(costate_message(), stderr);
    costate_close(costate);
    return (int)code;
}
