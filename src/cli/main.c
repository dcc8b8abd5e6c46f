#include <cblas.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <zlib.h>

#include "cli/cli.h"
#include "core/simd/simd.h"
#include "version.h"

typedef struct {
    const char *name, *input, *output, *help;
    Status (*perform)(const Arguments *arguments);
} Command;

static const Command COMMANDS[] = {
    {"run", "JOB.yaml", "OUT.h5", "every stage that the job asks for", command_run},
    {"check", "JOB.yaml", NULL, "validate a job; print it resolved, with its likely cost",
     command_check},
    {"train", "JOB.yaml", "ACTOR.h5", "training alone", command_run},
    {"harvest", "JOB.yaml", "OUT.h5", "adjoints alone", command_run},
    {"decode", "IN.h5", "OUT.h5", "decode stored adjoints again", command_decode},
    {"backtest", "JOB.yaml", "OUT.h5", "walk-forward test on a price history", command_run},
    {"show", "OUT.h5", NULL, "a summary, or the progress of a running job", command_show},
    {"keys", NULL, NULL, "every key of a job file", command_keys},
};

static const char OPTIONS_HELP[] =
    "\nOptions:\n"
    "  -o, --output FILE          the file to write; the same command resumes an unfinished one\n"
    "  --set KEY=VALUE            replace a key or a mapping with a YAML value; may be repeated\n"
    "  --vary KEY VALUE...        sweep a key into the folder of -o, with one table; may be "
    "repeated\n"
    "  --seeds SEED...            the same as --vary seed\n"
    "  --force                    replace an existing output\n"
    "  --time-limit TIME          stop resumably after MIN, MIN:SEC, H:MIN:SEC or "
    "DAYS-H[:MIN[:SEC]]\n"
    "  --checkpoint-interval SEC  the most work that a kill can lose (default 60)\n"
    "  --progress                 for programs: lines of `progress DONE TOTAL STAGE`, even with "
    "-q\n"
    "  --as COMMAND               with check: the cost of train, harvest or backtest, not of run\n"
    "  -q, --quiet                print neither progress nor a summary\n"
    "  -v, --verbose              add the tables of errors, decoders and training to the summary\n"
    "  -h, --help, --version\n"
    "\nRun it alone, or under mpirun or srun.\n"
    "Exit status: 0 done; 2 bad usage, job or input file; 3 done, but some state is flagged;\n"
    "75 stopped early and resumable; 1 anything else.\n";

static void print_help(void) {
    printf("Costate: adjoints and decoded actions for stochastic control, by Monte "
           "Carlo.\n\nCommands:\n");
    for (const Command *command = COMMANDS; command < COMMANDS + LENGTH(COMMANDS); command++)
        printf("  costate %-8s %-8s %-2s %-9s %s\n", command->name,
               command->input ? command->input : "", command->output ? "-o" : "",
               command->output ? command->output : "", command->help);
    fputs(OPTIONS_HELP, stdout);
}

static bool runs_a_job(const char *name) {
    for (const Command *command = COMMANDS; command < COMMANDS + LENGTH(COMMANDS); command++)
        if (strcmp(command->name, name) == 0) return command->perform == command_run;
    return false;
}

static Status check_usage(const Command *command, const Arguments *arguments) {
    if (arguments->checked_as &&
        (command->perform != command_check || !runs_a_job(arguments->checked_as)))
        return FAIL(BAD_INPUT,
                    "--as goes with costate check, and names run, train, harvest or backtest");
    if (arguments->varied_count && command->perform != command_run &&
        command->perform != command_check)
        return FAIL(BAD_INPUT, "costate %s takes no job, so it has nothing to vary", command->name);
    if (!command->input == !arguments->input && !command->output == !arguments->run.path) return OK;
    return FAIL(BAD_INPUT, "usage: costate %s %s%s%s", command->name,
                command->input ? command->input : "", command->output ? " -o " : "",
                command->output ? command->output : "");
}

/* *found stays null where an option such as --help is the whole command. */
static Status find_command(const Arguments *arguments, const Command **found) {
    if (arguments->help || arguments->version) return OK;
    if (!arguments->command) return FAIL(BAD_INPUT, "name a command; see costate --help");
    for (const Command *command = COMMANDS; command < COMMANDS + LENGTH(COMMANDS); command++) {
        if (strcmp(command->name, arguments->command) != 0) continue;
        *found = command;
        return check_usage(command, arguments);
    }
    return FAIL(BAD_INPUT, "unknown command \"%s\"; see costate --help", arguments->command);
}

/* Only a command that writes an output starts MPI, which a task can do just once. */
static Status perform(int count, char **words) {
    SCRATCH(arena);
    Arguments arguments = {0};
    const Command *command = NULL;
    Status usage = arguments_parse(&arena, count, words, &arguments);
    if (usage == OK) usage = find_command(&arguments, &command);
    bool collective = usage == OK && command && command->output;
    if (shard_is_spare(collective)) return OK;
    TRY(usage);
    if (arguments.help) print_help();
    if (arguments.version)
        printf("costate %s (commit %s, %s vectors)\n", COSTATE_VERSION, COSTATE_COMMIT,
               simd_name());
    if (collective) {
        TRY(shard_start());
        TRY(shard_agree(run_catch_signals()));
    }
    return command ? command->perform(&arguments) : OK;
}

/* A sweep's members mostly have the same notes, and each is given once. */
static void print_notice(const char *text) {
    static unsigned long given[256];
    static size_t count;
    unsigned long sum = crc32_z(0, (const unsigned char *)text, strlen(text));
    for (size_t i = 0; i < size_min(count, LENGTH(given)); i++)
        if (given[i] == sum) return;
    given[count++ % LENGTH(given)] = sum;
    progress_clear();
    if (shard_is_root()) fprintf(stderr, "costate: note: %s\n", text);
}

int main(int count, char **words) {
    openblas_set_num_threads(1);
    notice_set_handler(print_notice);
    unsetenv("HDF5_USE_FILE_LOCKING"); /* it would override the store's choice of no HDF5 locks */
    Status status = perform(count, words);
    progress_clear();
    if (fflush(stdout) != 0 && status == OK)
        status = FAIL(FAILED, "could not write to standard output");
    if (status != OK && status != FLAGGED && shard_is_root())
        fprintf(stderr, "costate: %s\n", error_message());
    shard_finish();
    return (int)status;
}
