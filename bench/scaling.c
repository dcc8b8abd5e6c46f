/* Plays a run's stages under SimGrid SMPI, where a sleep is simulated time: the farms through the
 * real scheduler and writer, and training through its collectives. scaling.py writes the script,
 * a file of doubles that holds each stage's `StageHead` and then its rows. */
#include "scaling.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "core/clock.h"
#include "runtime/run/writer.h"
#include "runtime/shard/shard.h"

/* Training has `parts`, and a row for each update: the optimiser's seconds, and then each part's.
 */
typedef struct {
    double rows, parts, items, first_pieces, piece_size, sum_size, output_size;
    double datasets, written_size, call_seconds, bytes_a_second;
} StageHead;

/* A farm's rows, in order: an item's pieces up to `end`, and the conclusion that may follow. */
typedef struct {
    double item, end, simulating, merging, concluding, wanted;
} PieceRow;

typedef struct {
    const StageHead *head;
    const PieceRow *rows;
    size_t taken;
    Run run;
    StreamWriter writer;
} Model;

/* The item's first row that reaches `end`. */
static const PieceRow *find_row(const Model *model, FarmItem item, size_t end) {
    size_t low = 0, high = (size_t)model->head->rows - 1;
    while (low < high) {
        size_t middle = (low + high) / 2;
        const PieceRow *row = model->rows + middle;
        bool before = (size_t)row->item < item.index ||
                      ((size_t)row->item == item.index && (size_t)row->end < end);
        if (before)
            low = middle + 1;
        else
            high = middle;
    }
    return model->rows + low;
}

static Status simulate(void *context, FarmItem item, size_t number, double *piece) {
    clock_sleep(find_row(context, item, number + 1)->simulating);
    piece[0] = (double)number;
    return OK;
}

static Status merge(void *context, FarmItem item, size_t number, const double *piece, double *sum) {
    clock_sleep(find_row(context, item, number + 1)->merging);
    sum[0] += 1;
    return piece[0] == (double)number ? OK : FAIL(FAILED, "a piece came out of order");
}

static Status conclude(void *context, FarmItem item, const double *sum, size_t *pieces,
                       double *output) {
    (void)sum;
    const PieceRow *row = find_row(context, item, *pieces);
    clock_sleep(row->concluding);
    *pieces = (size_t)row->wanted;
    output[0] = 0;
    return OK;
}

static Status take(void *context, size_t *index, double *input) {
    *index = ((Model *)context)->taken++;
    input[0] = 0;
    return OK;
}

static Status deliver(void *context, size_t index, const double *output) {
    Model *model = context;
    return model->head->datasets ? writer_add(&model->writer, index, output) : OK;
}

static Status tick(void *context, const Scheduler *scheduler) {
    (void)context, (void)scheduler;
    return OK;
}

static Status close_farm(void *context, const Scheduler *scheduler, Status ending) {
    (void)scheduler;
    Model *model = context;
    return ending == OK && model->head->datasets ? writer_commit(&model->writer) : ending;
}

/* The output is cut into datasets of one width. */
static Status open_writer(Arena *arena, Model *model) {
    const StageHead *head = model->head;
    size_t count = (size_t)head->datasets, width = (size_t)head->written_size / count;
    Stream *stream = NULL;
    Column *columns = NULL;
    TRY(NEW(arena, stream, 1));
    TRY(NEW(arena, columns, count));
    for (size_t i = 0; i < count; i++) columns[i] = (Column){"values", i * width, width};
    *stream = (Stream){.outputs = columns, .output_count = count, .status = {"status", 0, 1}};
    scaling_write_cost =
        (WriteCost){head->call_seconds, (double)(width * sizeof(double)) / head->bytes_a_second};
    return writer_open(arena, &model->run, stream, (size_t)head->output_size, &model->writer);
}

static Status play_farm(const StageHead *head, double *writing) {
    SCRATCH(arena);
    Model model = {.head = head, .rows = (const PieceRow *)(head + 1)};
    Farm farm = {.input_size = 1,
                 .piece_size = (size_t)head->piece_size,
                 .sum_size = (size_t)head->sum_size,
                 .output_size = (size_t)head->output_size,
                 .first_pieces = (size_t)head->first_pieces,
                 .context = &model,
                 .simulate = simulate,
                 .merge = merge,
                 .conclude = conclude};
    Spread spread = {.fresh = (size_t)head->items,
                     .context = &model,
                     .take = take,
                     .deliver = deliver,
                     .tick = tick,
                     .close = close_farm};
    TRY(ON_ROOT(head->datasets ? open_writer(&arena, &model) : OK));
    TRY(farm_spread(&farm, &spread));
    *writing = model.run.writing;
    return OK;
}

/* The two reductions are those of shard_sum. */
static Status play_training(const StageHead *head) {
    SCRATCH(arena);
    size_t parts = (size_t)head->parts, size = (size_t)head->output_size, first = 0, end = 0;
    const double *row = (const double *)(head + 1);
    double *gradient = NULL;
    TRY(NEW(&arena, gradient, size));
    shard_range(parts, &first, &end);
    for (size_t update = 0; update < (size_t)head->rows; update++, row += 1 + parts) {
        for (size_t part = first; part < end; part++) clock_sleep(row[1 + part]);
        TRY(shard_largest(gradient, 1));
        TRY(shard_total(gradient, size));
        clock_sleep(row[0]);
    }
    return OK;
}

/* Prints each stage's seconds, and those of them in which rank 0 wrote. */
static Status play(const double *script, const double *end) {
    SCRATCH(arena);
    TRY(shard_start());
    TRY(scaling_start(&arena));
    while (script < end) {
        const StageHead *head = (const StageHead *)script;
        double started = clock_seconds(), writing = 0;
        TRY(head->parts ? play_training(head) : play_farm(head, &writing));
        if (shard_is_root()) printf("%.9f %.9f\n", clock_seconds() - started, writing);
        size_t row = head->parts ? 1 + (size_t)head->parts : sizeof(PieceRow) / sizeof(double);
        script = (const double *)(head + 1) + (size_t)head->rows * row;
    }
    return OK;
}

/* The ranks share one mapping's pages. */
static Status play_file(const char *path) {
    struct stat about;
    int file = open(path, O_RDONLY);
    if (file < 0 || fstat(file, &about) != 0) return FAIL(BAD_INPUT, "cannot read %s", path);
    const double *script = mmap(NULL, (size_t)about.st_size, PROT_READ, MAP_SHARED, file, 0);
    close(file);
    if (script == MAP_FAILED) return FAIL(FAILED, "cannot map %s", path);
    return play(script, script + (size_t)about.st_size / sizeof(double));
}

int main(int count, char **words) {
    if (count != 2) return BAD_INPUT;
    setenv("PMIX_RANK", "0", 1); /* SMPI's launcher leaves no mark of its own */
    Status status = play_file(words[1]);
    if (status != OK && shard_is_root()) fprintf(stderr, "%s\n", error_message());
    shard_finish();
    return (int)status;
}
