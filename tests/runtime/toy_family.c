/* A problem family with every kind of stage and no finance: toy_family OUT.h5 KEY=VALUE...
 * "-" is a run without an output. Sums are ordered, so any slip in merging changes their bits. */
#include <errno.h>
#include <fcntl.h>
#include <math.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "core/clock.h"
#include "runtime/run/run.h"
#include "runtime/shard/shard.h"

enum { LENGTH_OF_STATE = 50, PARTS = 11, GATHERED = 5 };

static char **settings;
static size_t simulated, stepped;

static double setting(const char *key, double absent) {
    size_t length = strlen(key);
    for (char **word = settings; *word; word++)
        if (!strncmp(*word, key, length) && (*word)[length] == '=')
            return strtod(*word + length + 1, NULL);
    return absent;
}

/* Stands in for the C library's, to play a file system without locks. */
int fcntl(int file, int command, ...) {
    va_list arguments;
    va_start(arguments, command);
    void *argument = va_arg(arguments, void *);
    va_end(arguments);
    if (command != F_OFD_SETLK || !setting("no_locks", 0))
        return (int)syscall(SYS_fcntl, file, command, argument);
    errno = ENOLCK;
    return -1;
}

typedef struct {
    Run *run;
    size_t items, pieces, width, steps;
    double pause, spin, spread, fail_item, fail_rank;
    double state[LENGTH_OF_STATE];
} Toy;

static double noise(size_t a, size_t b, size_t c) {
    return (double)((a * 7919 + b * 104729 + c * 1299709 + 1) % 10007) / 10007;
}

static void take_time(const Toy *toy) {
    if (toy->pause > 0) clock_sleep(toy->pause);
    if (toy->spin > 0)
        for (double end = clock_seconds() + toy->spin; clock_seconds() < end;) continue;
}

static Status simulate(void *context, FarmItem item, size_t number, double *piece) {
    const Toy *toy = context;
    if ((double)shard_rank() == toy->fail_rank) return FAIL(FAILED, "this rank is out of order");
    take_time(toy);
    simulated++;
    for (size_t j = 0; j < toy->width; j++) piece[j] = item.input[0] + noise(item.index, number, j);
    return OK;
}

static Status merge(void *context, FarmItem item, size_t number, const double *piece, double *sum) {
    (void)item;
    for (size_t j = 0; j < ((Toy *)context)->width; j++)
        sum[j] += (piece[j] - sum[j]) / (double)(number + 1);
    return OK;
}

/* Every third item doubles its pieces until it has `spread` times the first count. */
static Status conclude(void *context, FarmItem item, const double *sum, size_t *pieces,
                       double *output) {
    const Toy *toy = context;
    if ((double)item.index == toy->fail_item) return FAIL(FAILED, "item %zu is bad", item.index);
    if (item.index % 3 == 0 && (double)*pieces < toy->spread * (double)toy->pieces) {
        *pieces *= 2;
        return OK;
    }
    output[0] = (double)(item.index % 2);
    output[1] = (double)*pieces;
    for (size_t j = 0; j < toy->width; j++) output[2 + j] = *pieces ? sum[j] : 2 * item.input[0];
    return OK;
}

static Status step(void *context, size_t number, bool *last) {
    Toy *toy = context;
    float vectors[PARTS][LENGTH_OF_STATE];
    double sum[LENGTH_OF_STATE];
    size_t first = 0, end = 0;
    shard_range(PARTS, &first, &end);
    for (size_t part = first; part < end; part++)
        for (size_t j = 0; j < LENGTH_OF_STATE; j++)
            vectors[part - first][j] =
                (float)ldexp(noise(number, part, j) - toy->state[j], -4 * (int)part);
    take_time(toy);
    stepped++;
    TRY(shard_sum(vectors[0], PARTS, LENGTH_OF_STATE, sum));
    for (size_t j = 0; j < LENGTH_OF_STATE; j++) toy->state[j] += 0.01 * sum[j];
    *last = number + 1 == toy->steps;
    return OK;
}

static Status train(Toy *toy) {
    Loop loop = {2 * toy->steps, toy->state, sizeof(toy->state), toy, .step = step};
    return run_loop(toy->run, "train", &loop);
}

static Status halve(void *context, FarmItem item, const double *sum, size_t *pieces,
                    double *output) {
    (void)context, (void)sum, (void)pieces;
    output[0] = item.input[0] / 2;
    return OK;
}

static Status lay_out(void *context, Store *store) {
    const Toy *toy = context;
    TRY(store_axis(store, "item", toy->items, NULL));
    TRY(store_axis(store, "entry", toy->width, NULL));
    TRY(store_axis(store, "parameter", LENGTH_OF_STATE, NULL));
    TRY(store_define(store, "state", STORE_FLOAT64, "parameter"));
    TRY(store_define(store, "input", STORE_FLOAT64, "item"));
    TRY(store_define(store, "status", STORE_INT32, "item"));
    TRY(store_define(store, "pieces", STORE_INT64, "item"));
    TRY(store_define(store, "mean", STORE_FLOAT64, "item,entry"));
    double block[1024];
    for (size_t first = 0; first < toy->items; first += LENGTH(block)) {
        for (size_t i = 0; i < LENGTH(block); i++) block[i] = (double)(first + i) / 8;
        TRY(store_write_rows(store, "input", first, size_min(LENGTH(block), toy->items - first),
                             block));
    }
    return OK;
}

static Status gather(Arena *arena, Toy *toy, const Farm *farm) {
    Farm map = {.input_size = 1, .output_size = 1, .conclude = halve};
    double inputs[GATHERED], *outputs = NULL;
    TRY(NEW(arena, outputs, GATHERED * farm->output_size));
    TRY(run_gather(toy->run, "map", &map, GATHERED, toy->state, inputs));
    TRY(run_gather(toy->run, "gather", farm, GATHERED, inputs, outputs));
    for (size_t i = 0; i < GATHERED; i++) toy->state[i] = outputs[i * farm->output_size + 2];
    return OK;
}

static Status work(Arena *arena, Toy *toy) {
    Farm farm = {1,   toy->width, toy->width, toy->width + 2, toy->pieces,
                 toy, simulate,   merge,      conclude};
    Column input = {"input", 0, 1}, outputs[] = {{"pieces", 1, 1}, {"mean", 2, toy->width}};
    Stream stream = {toy->items, NULL, &input, outputs, 1, LENGTH(outputs), {"status", 0, 1}};
    TRY(train(toy));
    if (setting("gather", 1)) TRY(gather(arena, toy, &farm));
    if (toy->items) TRY(run_stream(toy->run, "stream", &farm, &stream));
    Store *store = run_store(toy->run);
    TRY(shard_agree(store ? store_write(store, "state", LENGTH_OF_STATE, toy->state) : OK));
    return run_finish(toy->run, setting("flagged", 0) ? FLAGGED : OK);
}

static void print_progress(const char *stage, double done, double total) {
    printf("progress %s %g %g\n", stage, done, total);
}

static Status run_toy(Arena *arena, const char *path) {
    Toy toy = {.items = (size_t)setting("items", 40),
               .pieces = (size_t)setting("pieces", 4),
               .width = (size_t)setting("width", 3),
               .steps = (size_t)setting("steps", 10),
               .pause = setting("pause", 0),
               .spin = setting("spin", 0),
               .spread = setting("spread", 1),
               .fail_item = setting("fail_item", -1),
               .fail_rank = setting("fail_rank", -1)};
    char *job = NULL, *inputs = NULL;
    TRY(arena_format(arena, &job, "items: %zu\npieces: %zu\nwidth: %zu\nsteps: %zu\nspread: %g\n",
                     toy.items, toy.pieces, toy.width, toy.steps, toy.spread));
    TRY(arena_format(arena, &inputs, "%g table\n", setting("checksum", 0)));
    RunOptions options = {.path = strcmp(path, "-") ? path : NULL,
                          .force = setting("force", 0) > 0,
                          .time_limit = setting("limit", 0),
                          .checkpoint_interval = setting("interval", 0),
                          .progress = print_progress};
    RunIdentity identity = {
        .command = "toy", .job = job, .inputs = inputs, .lay_out = lay_out, .context = &toy};
    TRY(run_open(arena, &options, &identity, &toy.run));
    printf("process %zu %d\n", shard_rank(), getpid());
    if (!run_is_finished(toy.run)) TRY(work(arena, &toy));
    printf("state %zu %a\n", shard_rank(), toy.state[0] + toy.state[LENGTH_OF_STATE - 1]);
    return FAIL(run_outcome(toy.run), "flagged");
}

static Status show(Arena *arena, const char *path) {
    Store *store = NULL;
    RunState state;
    TRY(store_open(arena, path, false, &store));
    TRY(run_inspect(arena, store, &state));
    printf("show %d %d %s %g %g\n", state.complete, state.running, state.stage, state.done,
           state.total);
    return OK;
}

static void print_message(const char *text) {
    fprintf(stderr, "toy: %s\n", text);
}

int main(int count, char **words) {
    if (count < 2) return BAD_INPUT;
    Arena arena = {0};
    struct rusage usage;
    settings = words + 2;
    setvbuf(stdout, NULL, _IOLBF, 0);
    notice_set_handler(print_message);
    Status status = shard_start();
    if (status == OK) status = run_catch_signals();
    if (status == OK) status = (setting("show", 0) ? show : run_toy)(&arena, words[1]);
    if (status != OK && shard_is_root()) print_message(error_message());
    arena_free(&arena);
    getrusage(RUSAGE_SELF, &usage);
    printf("work %zu %zu %zu %ld\n", shard_rank(), simulated, stepped, usage.ru_maxrss);
    shard_finish();
    return (int)status;
}
