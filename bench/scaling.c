/* The scheduler and the writer under SimGrid SMPI, where a sleep is simulated time. scaling.py
 * runs it, with the numbers of `Setting` as arguments. */
#include "scaling.h"

#include <stdio.h>
#include <stdlib.h>

#include "core/clock.h"
#include "runtime/run/writer.h"
#include "runtime/shard/shard.h"

typedef enum {
    ITEMS,
    PIECES,
    ITEM_SECONDS,
    PIECE_SIZE,
    SUM_SIZE,
    OUTPUT_SIZE,
    DATASETS,
    CALL_SECONDS,
    BYTES_A_SECOND,
    SETTINGS
} Setting;

static const double MERGE_SECONDS_A_DOUBLE = 1e-9, SPREAD = 0.1;

typedef struct {
    double piece_seconds, merge_seconds;
    size_t taken;
    Run run;
    StreamWriter writer;
} Model;

/* Items differ in cost by a tenth either way, so that the ranks do not march in step. */
static Status simulate(void *context, FarmItem item, size_t number, double *piece) {
    double offset = (double)(item.index * 37 % 101) / 50 - 1;
    clock_sleep(((Model *)context)->piece_seconds * (1 + SPREAD * offset));
    piece[0] = (double)number;
    return OK;
}

static Status merge(void *context, FarmItem item, size_t number, const double *piece, double *sum) {
    (void)item;
    clock_sleep(((Model *)context)->merge_seconds);
    sum[0] += 1;
    return piece[0] == (double)number ? OK : FAIL(FAILED, "a piece came out of order");
}

static Status conclude(void *context, FarmItem item, const double *sum, size_t *pieces,
                       double *output) {
    (void)context, (void)item, (void)pieces;
    output[0] = sum[0];
    return OK;
}

static Status take(void *context, size_t *index, double *input) {
    *index = ((Model *)context)->taken++;
    input[0] = 0;
    return OK;
}

static Status deliver(void *context, size_t index, const double *output) {
    return writer_add(&((Model *)context)->writer, index, output);
}

static Status tick(void *context, const Scheduler *scheduler) {
    (void)context, (void)scheduler;
    return OK;
}

static Status close_farm(void *context, const Scheduler *scheduler, Status ending) {
    (void)scheduler;
    return ending == OK ? writer_commit(&((Model *)context)->writer) : ending;
}

/* The output is cut into datasets of one width. */
static Status open_writer(Arena *arena, const double *value, Model *model) {
    size_t count = (size_t)value[DATASETS], width = (size_t)value[OUTPUT_SIZE] / count;
    Stream *stream = NULL;
    Column *columns = NULL;
    TRY(NEW(arena, stream, 1));
    TRY(NEW(arena, columns, count));
    for (size_t i = 0; i < count; i++) columns[i] = (Column){"values", i * width, width};
    *stream = (Stream){.outputs = columns, .output_count = count, .status = {"status", 0, 1}};
    scaling_write_cost =
        (WriteCost){value[CALL_SECONDS], (double)(width * sizeof(double)) / value[BYTES_A_SECOND]};
    return writer_open(arena, &model->run, stream, (size_t)value[OUTPUT_SIZE], &model->writer);
}

static Status simulate_scaling(const double *value) {
    SCRATCH(arena);
    Model model = {.merge_seconds = MERGE_SECONDS_A_DOUBLE * value[PIECE_SIZE]};
    model.piece_seconds = value[ITEM_SECONDS] / value[PIECES] - model.merge_seconds;
    Farm farm = {.input_size = 1,
                 .piece_size = (size_t)value[PIECE_SIZE],
                 .sum_size = (size_t)value[SUM_SIZE],
                 .output_size = (size_t)value[OUTPUT_SIZE],
                 .first_pieces = (size_t)value[PIECES],
                 .context = &model,
                 .simulate = simulate,
                 .merge = merge,
                 .conclude = conclude};
    Spread spread = {.fresh = (size_t)value[ITEMS],
                     .context = &model,
                     .take = take,
                     .deliver = deliver,
                     .tick = tick,
                     .close = close_farm};
    TRY(shard_start());
    TRY(scaling_start(&arena));
    TRY(ON_ROOT(open_writer(&arena, value, &model)));
    double started = clock_seconds();
    TRY(farm_spread(&farm, &spread));
    if (shard_is_root()) printf("%.6f %.6f\n", clock_seconds() - started, model.run.writing);
    return OK;
}

int main(int count, char **words) {
    double value[SETTINGS];
    if (count != SETTINGS + 1) return BAD_INPUT;
    for (size_t i = 0; i < SETTINGS; i++) value[i] = strtod(words[i + 1], NULL);
    setenv("PMIX_RANK", "0", 1); /* SMPI's launcher leaves no mark of its own */
    Status status = simulate_scaling(value);
    if (status != OK && shard_is_root()) fprintf(stderr, "%s\n", error_message());
    shard_finish();
    return (int)status;
}
