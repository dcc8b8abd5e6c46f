/* What the files of this folder share. Unless a function says "collective", it is for rank 0. */
#pragma once

#include "core/clock.h"
#include "runtime/run/run.h"
#include "runtime/shard/spread.h"

typedef struct {
    void *data;
    size_t bytes;
} Blob;

/* All that a checkpoint keeps of a stage. */
typedef struct StageState {
    struct StageState *next;
    char *name;
    bool finished, entered; /* `entered` is of this attempt */
    double seconds;
    size_t steps; /* a loop's, done */
    Blob outcome; /* a loop's state, or a gather's outputs and then a mark for each one done */
    Blob begun;   /* a farm's partly worked items */
    double since; /* the clock when `seconds` was last brought up to date; 0 unless it is running */
    double first_done, first_time, done, total; /* progress in this attempt */
} StageState;

struct Run {
    Arena arena;
    RunOptions options;
    bool finished, advanced; /* `advanced`: this attempt has done some work */
    Status outcome;
    double opened, waited_before, writing; /* seconds, for /timing */
    /* Rank 0 only. */
    Store *store;
    char *path, *checkpoint_path; /* with links followed */
    double id;                    /* ties a checkpoint to this output */
    StageState *stages;
    double deadline, checkpoint_at, report_at, publish_at; /* on the clock */
    bool slurm_ends_first;
};

/* TRY, with the time counted as writing. */
#define TRY_WRITING(run, call)                                                                     \
    do {                                                                                           \
        double began_ = clock_seconds();                                                           \
        Status written_ = (call);                                                                  \
        (run)->writing += clock_seconds() - began_;                                                \
        if (written_ != OK) return written_;                                                       \
    } while (0)

/* lock.c. The arena holds the lock. */
Status lock_follow_links(Arena *arena, const char *path, char **real);
Status lock_take(Arena *arena, const char *path);
Status lock_probe(const char *path, bool *present, bool *held);

/* output.c */
Status output_open(Run *run, const RunIdentity *identity, bool uniform);

/* identity.c. Ranks with the same fingerprint compute the same bits. */
double identity_fingerprint(void);
Status identity_write(Store *store, const RunIdentity *identity);
Status identity_check(Store *store, const RunIdentity *identity);
Status identity_note_attempt(Store *store, size_t ranks, bool uniform);

/* timing.c */
Status timing_lay_out(Run *run, Store *store);
Status timing_publish(Store *store, const char *stage, double done, double total, double rate);
Status timing_record(Run *run); /* collective */

/* checkpoint.c */
Status checkpoint_load(Run *run);
Status checkpoint_save(Run *run);
void checkpoint_schedule(Run *run);
bool checkpoint_is_due(const Run *run);

/* stop.c */
void stop_set_deadline(Run *run);
bool stop_is_signalled(void);
bool stop_is_late(const Run *run);
/* Collective: passes on any rank's failure, and else says whether any rank wants to stop.
 * *seconds becomes the largest over the ranks. */
Status stop_vote(Run *run, Status status, double *seconds, bool *stop);
/* Collective, once the work is saved: STOPPED, with the reason. */
Status stop_conclude(Run *run);

/* stage.c */
Status blob_resize(Blob *blob, size_t bytes); /* zeroed */
Status stage_add(Run *run, const char *name, StageState **stage);
void stage_update_seconds(StageState *stage);
Status stage_report(Run *run, StageState *stage, double done, double total);
bool stage_report_is_due(const Run *run);
/* Collective. *stage is null but on rank 0, and has an outcome of `bytes`. */
Status stage_enter(Run *run, const char *name, size_t bytes, StageState **stage, bool *finished);
/* Collective, with the same `ending` on every rank. */
Status stage_leave(Run *run, StageState *stage, Status ending);

/* farming.c: what a gather and a stream have in common. */
typedef struct {
    size_t count;
    void *context;
    Status (*is_done)(void *context, size_t index, bool *done);
    Status (*read)(void *context, size_t index, double *input);
    Status (*write)(void *context, size_t index, const double *output);
    Status (*commit)(void *context); /* makes what was written last; may be null */
} ItemSource;

/* Collective: works the items that are not yet done. Only rank 0 calls `source`. */
Status farming_run(Run *run, StageState *stage, const Farm *farm, const ItemSource *source);
