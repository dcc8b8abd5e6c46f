/* The command line: the only code that prints or exits. */
#pragma once

#include "core/name.h"
#include "runtime/driver.h"

/* One --vary. */
typedef struct {
    const char *key;
    char **values;
    size_t count;
} Variation;

typedef struct {
    const char *command, *input;
    const char *checked_as; /* the command whose cost `check` is to give; null for run */
    char **sets;
    size_t set_count;
    Variation *varied;
    size_t varied_count;
    RunOptions run;
    bool help, version, quiet, verbose;
} Arguments;

Status arguments_parse(Arena *arena, int count, char **words, Arguments *arguments);

/* Commands that write an output are collective. */
Status command_run(const Arguments *arguments); /* also train, harvest and backtest */
Status command_decode(const Arguments *arguments);

/* The others run in the launcher's first task alone, without MPI. */
Status command_check(const Arguments *arguments);
Status command_show(const Arguments *arguments);
Status command_keys(const Arguments *arguments);

/* A progress line on standard error, and the end of it before anything else is printed. */
void progress_report(const char *stage, double done, double total);
void progress_clear(void);

/* Lines of "progress DONE TOTAL STAGE" in its place, at most five a second. */
void progress_for_programs(const char *stage, double done, double total);

/* Text to put before each later line. */
void progress_label(const char *label);
