#include <ctype.h>
#include <getopt.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "cli/cli.h"

enum { SET = 256, VARY, SEEDS, FORCE, TIME_LIMIT, CHECKPOINT_INTERVAL, PROGRESS, AS, VERSION };

static const struct option OPTIONS[] = {
    {"output", required_argument, NULL, 'o'},
    {"set", required_argument, NULL, SET},
    {"vary", required_argument, NULL, VARY},
    {"seeds", no_argument, NULL, SEEDS},
    {"force", no_argument, NULL, FORCE},
    {"time-limit", required_argument, NULL, TIME_LIMIT},
    {"checkpoint-interval", required_argument, NULL, CHECKPOINT_INTERVAL},
    {"progress", no_argument, NULL, PROGRESS},
    {"as", required_argument, NULL, AS},
    {"quiet", no_argument, NULL, 'q'},
    {"verbose", no_argument, NULL, 'v'},
    {"help", no_argument, NULL, 'h'},
    {"version", no_argument, NULL, VERSION},
    {0},
};

static Status parse_interval(const char *text, double *seconds) {
    char *end = NULL;
    *seconds = strtod(text, &end);
    if (!*end && *seconds > 0 && isfinite(*seconds)) return OK;
    return FAIL(BAD_INPUT, "--checkpoint-interval takes a number of seconds above 0, not \"%s\"",
                text);
}

static Status take_word(char *word, Arguments *arguments) {
    const char **slot = arguments->command ? &arguments->input : &arguments->command;
    if (*slot)
        return FAIL(BAD_INPUT, "\"%s\" is one argument too many; an output is named with -o", word);
    *slot = word;
    return OK;
}

/* A value may start with a dash, as a negative number or a formula does, but not as an option. */
static bool is_option(const char *word) {
    bool is_short =
        word[0] == '-' && isalpha((unsigned char)word[1]) && (!word[2] || word[1] == 'o');
    return is_short || (word[0] == '-' && word[1] == '-');
}

/* Takes the words up to the next option. */
static Status take_values(const char *key, int count, char **words, Arguments *arguments) {
    Variation *variation = &arguments->varied[arguments->varied_count];
    for (size_t v = 0; v < arguments->varied_count; v++)
        if (strcmp(arguments->varied[v].key, key) == 0)
            return FAIL(BAD_INPUT, "%s is varied twice; keep one list", key);
    *variation = (Variation){.key = key, .values = words + optind};
    for (; optind < count && !is_option(words[optind]); optind++) variation->count++;
    arguments->varied_count++;
    if (variation->count) return OK;
    return FAIL(BAD_INPUT, "give the values of %s, as in --vary investor.risk_aversion 2 5 10",
                key);
}

static Status take_option(int option, const char *word, Arguments *arguments) {
    arguments->run.force |= option == FORCE;
    arguments->quiet |= option == 'q';
    arguments->verbose |= option == 'v';
    arguments->help |= option == 'h';
    arguments->version |= option == VERSION;
    if (option == 'o') arguments->run.path = optarg;
    if (option == PROGRESS) arguments->run.progress = progress_for_programs;
    if (option == AS) arguments->checked_as = optarg;
    if (option == SET) arguments->sets[arguments->set_count++] = optarg;
    if (option == TIME_LIMIT)
        TRY_IN(run_parse_time(optarg, &arguments->run.time_limit), "--time-limit");
    if (option == CHECKPOINT_INTERVAL)
        return parse_interval(optarg, &arguments->run.checkpoint_interval);
    if (option == ':') return FAIL(BAD_INPUT, "%s needs a value", word);
    if (option == '?') return FAIL(BAD_INPUT, "unknown option %s; see costate --help", word);
    return option == 1 ? take_word(optarg, arguments) : OK;
}

Status arguments_parse(Arena *arena, int count, char **words, Arguments *arguments) {
    TRY(NEW(arena, arguments->sets, (size_t)count));
    TRY(NEW(arena, arguments->varied, (size_t)count));
    for (int option = 0, at = 1;
         (option = getopt_long(count, words, "-:o:qvh", OPTIONS, NULL)) != -1; at = optind)
        TRY(option == VARY || option == SEEDS
                ? take_values(option == VARY ? optarg : "seed", count, words, arguments)
                : take_option(option, words[at], arguments));
    for (; optind < count; optind++) TRY(take_word(words[optind], arguments));
    if (!arguments->quiet && !arguments->run.progress) arguments->run.progress = progress_report;
    return OK;
}
