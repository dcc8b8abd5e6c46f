/* Collectives over a run's ranks: all of them, or the calling one alone. */
#include "runtime/run/internal.h"
#include "runtime/shard/shard.h"

size_t run_rank(const Run *run) {
    return run->options.alone ? 0 : shard_rank();
}

size_t run_ranks(const Run *run) {
    return run->options.alone ? 1 : shard_ranks();
}

bool run_is_root(const Run *run) {
    return run_rank(run) == 0;
}

void run_range(const Run *run, size_t count, size_t *first, size_t *end) {
    *first = 0;
    *end = count;
    if (!run->options.alone) shard_range(count, first, end);
}

Status run_agree(const Run *run, Status status) {
    return run->options.alone ? status : shard_agree(status);
}

Status run_share(const Run *run, void *data, size_t bytes) {
    return run->options.alone ? OK : shard_share(data, bytes);
}

Status run_largest(const Run *run, double *values, size_t count) {
    return run->options.alone ? OK : shard_largest(values, count);
}

Status run_total(const Run *run, double *values, size_t count) {
    return run->options.alone ? OK : shard_total(values, count);
}

Status run_sum(const Run *run, const float *vectors, size_t parts, size_t length, double *sum) {
    if (!run->options.alone) return shard_sum(vectors, parts, length, sum);
    shard_sum_alone(vectors, parts, length, sum);
    return OK;
}
