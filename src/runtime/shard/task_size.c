#include "runtime/shard/internal.h"

#include <math.h>

#include "core/clock.h"

static const double MEMORY = 0.98; /* the weight that a measurement keeps at each later one */
static const double SHORTEST_QUANTUM = 2e-3, LONGEST_QUANTUM = 0.5;
static const double MESSAGE_SECONDS = 10e-6, DOUBLE_SECONDS = 4e-9; /* what a reply costs rank 0 */
enum { LARGEST_MESSAGE = 1 << 16, ALL_MESSAGES = 1 << 21, ITEM_OVERHEAD = 16 }; /* doubles */

void sizer_note(TaskSizer *sizer, const MessageHeader *report) {
    size_t items = report->kind == MESSAGE_ITEMS ? report->count : 0;
    sizer->simulating = MEMORY * sizer->simulating + report->simulating;
    sizer->merging = MEMORY * sizer->merging + report->merging;
    sizer->pieces = MEMORY * sizer->pieces + (double)report->pieces;
    sizer->items = MEMORY * sizer->items + (double)items;
}

/* An eighth of the time so far, yet long enough that replies take a tenth of rank 0 at most. */
double sizer_quantum(const TaskSizer *sizer) {
    double longest = sizer->longest_task > 0 ? sizer->longest_task : LONGEST_QUANTUM;
    double grown = fmax((clock_seconds() - sizer->started) / 8, SHORTEST_QUANTUM);
    return fmax(fmin(grown, fmin(longest, LONGEST_QUANTUM)),
                10 * MESSAGE_SECONDS * (double)sizer->ranks);
}

/* A piece takes s to simulate, m to merge and x to send. With U items on R ranks, one piece is done
 * every (s + m) / U if items stay whole, and every max((s + m + x) / R, m + x) if they are split.
 * Where splitting costs next to nothing, it starts as soon as a rank would lack a second task. */
bool sizer_should_split(const TaskSizer *sizer, size_t unfinished) {
    if (sizer->ranks == 1 || sizer->farm->first_pieces == 0 || unfinished >= 2 * sizer->ranks)
        return false;
    if (sizer->pieces == 0) return true;
    double ranks = (double)sizer->ranks, x = DOUBLE_SECONDS * (double)sizer->farm->piece_size;
    double s = sizer->simulating / sizer->pieces, m = sizer->merging / sizer->pieces;
    if (x < s / 50 && ranks * (m + x) < s / 4) return true;
    return (double)unfinished * fmax((s + m + x) / ranks, m + x) < s + m;
}

static size_t fit_message(const TaskSizer *sizer, double count, size_t record) {
    size_t room = size_min(LARGEST_MESSAGE, ALL_MESSAGES / sizer->ranks) / size_max(record, 1);
    return (size_t)fmax(1, fmin(count, (double)room));
}

/* Tasks shrink as the work runs out, so that the ranks end together. */
static double fair_share(const TaskSizer *sizer, double work) {
    return work / (3 * (double)sizer->ranks);
}

size_t sizer_items(const TaskSizer *sizer, size_t waiting) {
    double seconds = fmax(sizer->simulating + sizer->merging, 1e-9);
    double in_time = sizer_quantum(sizer) / 2 * sizer->items / seconds;
    size_t record = stride(sizer->farm->input_size) + stride(sizer->farm->output_size);
    return fit_message(sizer, fmin(in_time, fair_share(sizer, (double)waiting)),
                       record + ITEM_OVERHEAD);
}

size_t sizer_pieces(const TaskSizer *sizer, size_t available, size_t unfinished) {
    double rate = sizer->pieces / fmax(sizer->simulating, 1e-9);
    double worth_a_message = rate * 2 * MESSAGE_SECONDS * (double)sizer->ranks;
    double share = fmax(fair_share(sizer, (double)available * (double)unfinished), worth_a_message);
    double count = fmin(share, rate * sizer_quantum(sizer) / 2);
    return size_min(available, fit_message(sizer, count, stride(sizer->farm->piece_size)));
}
