/* A farm from memory to memory. Its outputs collect in the stage, where checkpoints find them. */
#include <string.h>

#include "runtime/run/internal.h"

typedef struct {
    size_t input_bytes, output_bytes;
    const char *inputs;
    char *outputs, *done;
} Gather;

static Status is_done(void *context, size_t index, bool *done) {
    *done = ((Gather *)context)->done[index];
    return OK;
}

static Status read_input(void *context, size_t index, double *input) {
    const Gather *gather = context;
    size_t bytes = gather->input_bytes;
    if (bytes) memcpy(input, gather->inputs + index * bytes, bytes);
    return OK;
}

static Status write_output(void *context, size_t index, const double *output) {
    Gather *gather = context;
    memcpy(gather->outputs + index * gather->output_bytes, output, gather->output_bytes);
    gather->done[index] = 1;
    return OK;
}

Status run_gather(Run *run, const char *name, const Farm *farm, size_t items, const double *inputs,
                  double *outputs) {
    Gather gather = {farm->input_size * sizeof(double), farm->output_size * sizeof(double),
                     .inputs = (const char *)inputs};
    ItemSource source = {items, &gather, is_done, read_input, write_output, NULL};
    size_t bytes = items * gather.output_bytes;
    StageState *stage = NULL;
    bool finished = false;
    TRY(stage_enter(run, name, bytes + items, &stage, &finished));
    gather.outputs = stage ? stage->outcome.data : NULL;
    gather.done = stage && items ? gather.outputs + bytes : NULL;
    Status status = finished ? OK : farming_run(run, stage, farm, &source);
    if (status == OK && stage && bytes) memcpy(outputs, stage->outcome.data, bytes);
    if (!finished) TRY(stage_leave(run, stage, status));
    return shard_share(outputs, bytes);
}
