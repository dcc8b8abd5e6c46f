/* A loop that the ranks walk in step. */
#include <string.h>

#include "runtime/run/internal.h"

/* The state is copied at every step, since a step may run stages that make checkpoints. */
static Status note_step(Run *run, Stage *stage, const Loop *loop, size_t steps) {
    stage->steps = steps;
    if (stage->outcome.bytes) memcpy(stage->outcome.data, loop->state, stage->outcome.bytes);
    if (steps == loop->steps || stage_report_is_due(run))
        TRY(stage_report(run, stage, (double)steps, (double)loop->steps));
    return checkpoint_is_due(run) ? checkpoint_save(run) : OK;
}

/* Rank 0's trouble in noting a step reaches the others with the vote after the next one. */
static Status walk(Run *run, Stage *stage, const Loop *loop, size_t step) {
    Status noted = stage ? stage_report(run, stage, (double)step, (double)loop->steps) : OK;
    bool stop = false;
    while (step < loop->steps && !stop) {
        bool last = false;
        Status status = loop->step(loop->context, step, &last);
        run->advanced = true;
        TRY(stop_vote(run, status == OK ? noted : status, &stop));
        step = last ? loop->steps : step + 1;
        if (stage) noted = note_step(run, stage, loop, step);
    }
    if (stage) stage->done = (double)step;
    TRY(shard_agree(noted));
    return step < loop->steps ? STOPPED : OK;
}

Status run_loop(Run *run, const char *name, const Loop *loop) {
    Stage *stage = NULL;
    bool finished = false;
    TRY(stage_enter(run, name, run->options.path ? loop->state_bytes : 0, &stage, &finished));
    size_t steps = stage ? stage->steps : 0;
    TRY(shard_share(&steps, sizeof(steps)));
    if (steps && loop->state_bytes) {
        if (stage) memcpy(loop->state, stage->outcome.data, loop->state_bytes);
        TRY(shard_share(loop->state, loop->state_bytes));
    }
    return finished ? OK : stage_leave(run, stage, walk(run, stage, loop, steps));
}
