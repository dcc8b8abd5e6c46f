/* The one driver. It takes a job of any family through that family's table of stages:
 * load, share, prepare, lay out the output, run, finish. */
#pragma once

#include <stdio.h>

#include "io/job/keys.h"
#include "runtime/cost.h"
#include "runtime/run/run.h"

/* One command at work: all that a stage is given. */
typedef struct {
    /* From the caller: a job, or else a finished result and the keys to change in its job. */
    Arena *arena;
    const struct Family *family;
    const char *command; /* "run", "train", "harvest", "decode" or "backtest" */
    Job *job;            /* on rank 0 only, like `source` */
    Store *source;
    char *const *sets;
    size_t set_count;

    /* From the driver. */
    const KeyGroup *const *keys; /* the family's, then its stages' */
    void *context;               /* the family's state, which all its stages share */
    void *settings;              /* of the stage being called */
    void **stage_settings;
    Run *run;
    Store *store;     /* on rank 0, the output */
    bool policy_only; /* there is no output, and only stages that make the policy run */
    bool flagged;     /* a stage sets this on rank 0 to end the run with FLAGGED */
    bool has_reason;  /* a judge flagged the result, and the error message says why */
    CostEstimate cost;
    FILE *summary; /* a buffer in memory */
    bool verbose;  /* the summary goes on to its details */
} Session;

typedef Status SessionHook(Session *session);

/* Any member may be left out. Hooks are called in the table's order, and on rank 0 alone unless
 * they say otherwise. */
typedef struct {
    /* `load` reads the keys into `settings`: that many zeroed bytes, which the driver copies to
     * all ranks, and so hold no pointers. It follows the family's `load` or `restore`. */
    const KeyGroup *keys;
    size_t settings_size;
    SessionHook *load;

    /* Must answer alike on every rank. If false, the next four are skipped. */
    bool (*wanted)(const Session *session);
    SessionHook *estimate; /* adds to `cost` */
    SessionHook *lay_out;  /* defines in `store` all that the stage will write */
    SessionHook *run;      /* collective; called again on resuming, so works through run.h */
    SessionHook *write;    /* after `run`, if there is an output */
    bool makes_policy;     /* the C API runs it too, with no output */

    /* The rest read the finished `store`, if that holds `group` (or always, if that is null). */
    const char *group;
    SessionHook *judge;     /* OK, or FLAGGED with the reason; a rerun asks again */
    SessionHook *summarise; /* appends to `summary`; the context is as `restore` left it */
    SessionHook *detail;    /* the same after every stage's summary, if that is verbose */
} Stage;

typedef struct Family {
    const char *section;         /* the key that marks its jobs, and the group in its results */
    const KeyGroup *const *keys; /* ends in null, like `stages` */
    const Stage *const *stages;
    size_t context_size;
    SessionHook *load;    /* fills the zeroed context from the job, whose keys are checked */
    SessionHook *restore; /* optional: fills it from `source` instead, and sets `job` */
    SessionHook *share;   /* collective: gives rank 0's context to the others */
    SessionHook *prepare; /* optional, on every rank: builds what the stages need */
} Family;

/* Every key of the family's jobs. Ends in null. */
Status driver_keys(Arena *arena, const Family *family, const KeyGroup *const **keys);

/* Reads and checks every input. Afterwards job_resolved and job_inputs are complete. */
Status driver_load(Session *session);

/* Collective: loads, and runs or resumes. A finished output gives the status that it ended with. */
Status driver_run(Session *session, const RunOptions *options);

/* After driver_load, on one rank: runs the stages that make the policy, or fills `cost`. */
Status driver_make_policy(Session *session);
Status driver_estimate(Session *session);

/* The summary of a finished result. */
Status driver_summarise(Arena *arena, const Family *family, Store *store, bool verbose,
                        char **text);
