/* A loop that the ranks walk in step. */
#include <string.h>

#include "runtime/run/internal.h"

static const double BATCH_SECONDS = 2e-3; /* a batch of steps doubles until it takes this long */

/* The state is copied every time, since the next step may run stages that make checkpoints. */
static Status note_step(Run *run, StageState *stage, const Loop *loop, size_t steps) {
    stage->steps = steps;
    if (stage->outcome.bytes) memcpy(stage->outcome.data, loop->state, stage->outcome.bytes);
    if (steps == loop->steps || stage_report_is_due(run))
        TRY(stage_report(run, stage, (double)steps, (double)loop->steps));
    return checkpoint_is_due(run) ? checkpoint_save(run) : OK;
}

/* If rank 0 fails to note a step, the others learn of it at the next vote. */
static Status walk(Run *run, StageState *stage, const Loop *loop, size_t step) {
    Status noted = stage ? stage_report(run, stage, (double)step, (double)loop->steps) : OK;
    bool stop = false;
    for (size_t batch = 1; step < loop->steps && !stop;) {
        Status status = OK;
        double seconds = -clock_seconds();
        for (size_t end = size_min(step + batch, loop->steps); step < end && status == OK;) {
            bool last = false;
            status = loop->step(loop->context, step, &last);
            step = last ? loop->steps : step + 1;
        }
        seconds += clock_seconds();
        run->advanced = true;
        TRY(stop_vote(run, status == OK ? noted : status, &seconds, &stop));
        if (loop->batched && seconds < BATCH_SECONDS) batch *= 2;
        if (stage) noted = note_step(run, stage, loop, step);
    }
    if (stage) stage->done = (double)step;
    TRY(shard_agree(noted));
    return step < loop->steps ? STOPPED : OK;
}

Status run_loop(Run *run, const char *name, const Loop *loop) {
    StageState *stage = NULL;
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
