/* A resumable run that writes one output file. It knows no problem family.
 *
 * A family's program is a sequence of named stages. Each attempt runs the program again from its
 * top: a finished stage gives back its saved outcome at once, and an unfinished one goes on from
 * its checkpoint. Every function here is collective unless it says otherwise, and a stage returns
 * STOPPED, with its work saved, on a signal or at the time limit. */
#pragma once

#include "io/store/store.h"
#include "runtime/shard/farm.h"
#include "runtime/shard/shard.h"

typedef struct Run Run;

/* Called on rank 0 as work advances; `done` may be fractional, and starts above 0 on resuming. */
typedef void RunProgress(const char *stage, double done, double total);

typedef struct {
    const char *path; /* null for a run with no output, checkpoints, time limit or signals */
    bool force;
    double time_limit;          /* seconds since the process started; 0 for none */
    double checkpoint_interval; /* seconds; 0 for a minute */
    RunProgress *progress;      /* may be null */
} RunOptions;

/* What the output is of. Read on rank 0 only. An output with another identity is never resumed. */
typedef struct {
    const char *command; /* "run", "harvest", ... */
    const char *job;     /* resolved YAML */
    const char *inputs;  /* one line a file: checksum and key */
    /* Defines every dataset and attribute that the run will write, and writes the constant ones. */
    Status (*lay_out)(void *context, Store *store);
    void *context;
    /* Optional: `job` with RUN_ANY_FILE for each quoted file name, so that a folder may move. */
    const char *unplaced_job;
} RunIdentity;

#define RUN_ANY_FILE "(a file)"

/* Creates the output, or takes it up again. If it is already finished, nothing is touched, and
 * run_is_finished is true. The arena releases the run and its lock. Without a path, `identity`
 * may be null. */
Status run_open(Arena *arena, const RunOptions *options, const RunIdentity *identity, Run **run);

/* Not collective. */
bool run_is_finished(const Run *run);

/* Not collective: OK or FLAGGED, as a finished run ended. */
Status run_outcome(const Run *run);

/* Not collective: the output on rank 0, where values may be overwritten but nothing added. */
Store *run_store(Run *run);

/* Marks the output complete, with the status (OK or FLAGGED) that a rerun will exit with. */
Status run_finish(Run *run, Status outcome);

/* Not collective: the wall time of a stage so far, over all attempts. Rank 0 only. */
double run_stage_seconds(const Run *run, const char *stage);

/* A run of `size` doubles in a farm's input or output record, and the dataset of its rows. */
typedef struct {
    const char *dataset;
    size_t offset, size;
} Column;

typedef struct {
    size_t items;
    Store *source; /* where rank 0 reads the inputs; null for the run's own output */
    const Column *inputs, *outputs;
    size_t input_count, output_count;
    Column status; /* one integer an item: -1 while pending, and written after the item's rest */
} Stream;

/* Farms items from file to file, in memory that does not grow with their number. */
Status run_stream(Run *run, const char *stage, const Farm *farm, const Stream *stream);

/* Farms items from memory to memory. Inputs are read on rank 0; every rank gets all the outputs. */
Status run_gather(Run *run, const char *stage, const Farm *farm, size_t items, const double *inputs,
                  double *outputs);

/* A loop that all ranks walk in step, such as training. `state` is all that it carries from one
 * step to the next: it holds no pointers, and is the same on every rank. */
typedef struct {
    size_t steps;
    void *state;
    size_t state_bytes;
    void *context;
    Status (*step)(void *context, size_t step, bool *last); /* collective; *last ends the loop */
    /* A step runs no stage, and fails on every rank or none. Short steps then run in batches, with
     * one vote on stopping and one copy of the state a batch. */
    bool batched;
} Loop;

Status run_loop(Run *run, const char *stage, const Loop *loop);

/* Not collective: drops a finished stage's outcome and time, which keeps checkpoints small and
 * frees its name. A resumed program that reaches the stage again computes it again. */
void run_forget(Run *run, const char *stage);

/* The rest needs no run, and is not collective. */

/* BAD_INPUT if `input` is, by any path or link, the output or a file that a run keeps beside it.
 * `role` is as "the job". */
Status run_protect(const char *output, const char *input, const char *role);

/* From now on USR1, TERM and INT stop any run that has an output. A second INT ends the process. */
Status run_catch_signals(void);

/* SLURM's formats: M, M:S, H:M:S, D-H, D-H:M, D-H:M:S. 0, UNLIMITED and INFINITE give 0. */
Status run_parse_time(const char *text, double *seconds);

typedef struct {
    bool complete;
    bool running; /* a process holds the output's lock */
    char *stage;  /* the last one begun; "" before the first */
    double done, total;
    double rate;    /* of `done`, a second, in the last attempt; 0 if unknown */
    double updated; /* Unix time */
} RunState;

/* Reads how far the run that writes `store` has come, without disturbing it. */
Status run_inspect(Arena *arena, Store *store, RunState *state);

enum { RESULT_FORMAT = 1 };

/* BAD_INPUT unless the file is a Costate output in a format that this release reads. */
Status run_check_format(Store *store);

/* BAD_INPUT if the group says that it is in another format. A user's own file need not say. */
Status run_check_version(Store *store, const char *group);

/* BAD_INPUT if the file says that it is unfinished, or in another format. */
Status run_check_finished(Store *store);
