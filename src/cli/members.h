/* A sweep of `run` and its like: one result for each combination of the swept values, in a folder,
 * and one table of their answers. */
#pragma once

#include "cli/cli.h"
#include "io/job/sweep.h"

#define SWEEP_KEY "sweep"

enum { MOST_MEMBERS = 10000 };

typedef struct {
    Status status;
    char *message; /* null unless it failed */
    bool begun;
} MemberEnding;

/* All but `family` and the count of variants is on rank 0 only. */
typedef struct {
    const Family *family;
    Job *job;
    JobSweep sweep;
    const char *folder;
    MemberEnding *endings;
} Members;

extern const KeyGroup SWEEP_KEYS;

/* On one rank: checks the job, and loads each member to check it too. With `cost`, sums their time
 * and file sizes, and takes the largest memory. */
Status members_load(Arena *arena, const char *command, Members *members, CostEstimate *cost);

/* Collective: runs or resumes each member in turn, on all ranks, and writes the table. */
Status members_run(Arena *arena, const Arguments *arguments, Members *members);

static inline Status member_path(Arena *arena, const Members *members, size_t index, char **path) {
    return arena_format(arena, path, "%s/%zu.h5", members->folder, index);
}

/* table.c */
Status table_check_path(const Members *members, bool force);
Status table_write(const Members *members, bool print);
