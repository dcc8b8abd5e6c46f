#include "runtime/shard/pace.h"

#include <math.h>

#include "core/clock.h"

static const double MEMORY = 0.98; /* the weight that a measurement keeps at each later one */
static const double SHORTEST_QUANTUM = 2e-3, LONGEST_QUANTUM = 0.5;
static const double MESSAGE_SECONDS = 10e-6, DOUBLE_SECONDS = 4e-9; /* what a reply costs rank 0 */
enum { LARGEST_MESSAGE = 1 << 16, ALL_MESSAGES = 1 << 21, ITEM_OVERHEAD = 16 }; /* doubles */

void pace_note(Pace *pace, const Label *report) {
    size_t items = report->kind == PARCEL_ITEMS ? report->count : 0;
    pace->simulating = MEMORY * pace->simulating + report->simulating;
    pace->merging = MEMORY * pace->merging + report->merging;
    pace->pieces = MEMORY * pace->pieces + (double)report->pieces;
    pace->items = MEMORY * pace->items + (double)items;
}

/* An eighth of the time so far, yet long enough that replies take a tenth of rank 0 at most. */
double pace_quantum(const Pace *pace) {
    double longest = pace->longest_task > 0 ? pace->longest_task : LONGEST_QUANTUM;
    double grown = fmax((clock_seconds() - pace->started) / 8, SHORTEST_QUANTUM);
    return fmax(fmin(grown, fmin(longest, LONGEST_QUANTUM)),
                10 * MESSAGE_SECONDS * (double)pace->ranks);
}

/* A piece takes s to simulate, m to merge and x to send. With U items on R ranks, one piece is done
 * every (s + m) / U if items stay whole, and every max((s + m + x) / R, m + x) if they are split.
 * Where splitting costs next to nothing, it starts as soon as a rank would lack a second task. */
bool pace_should_split(const Pace *pace, size_t unfinished) {
    if (pace->ranks == 1 || pace->farm->first_pieces == 0 || unfinished >= 2 * pace->ranks)
        return false;
    if (pace->pieces == 0) return true;
    double ranks = (double)pace->ranks, x = DOUBLE_SECONDS * (double)pace->farm->piece_size;
    double s = pace->simulating / pace->pieces, m = pace->merging / pace->pieces;
    if (x < s / 50 && ranks * (m + x) < s / 4) return true;
    return (double)unfinished * fmax((s + m + x) / ranks, m + x) < s + m;
}

static size_t fit_message(const Pace *pace, double count, size_t record) {
    size_t room = size_min(LARGEST_MESSAGE, ALL_MESSAGES / pace->ranks) / size_max(record, 1);
    return (size_t)fmax(1, fmin(count, (double)room));
}

/* Tasks shrink as the work runs out, so that the ranks end together. */
static double fair_share(const Pace *pace, double work) {
    return work / (3 * (double)pace->ranks);
}

size_t pace_items(const Pace *pace, size_t waiting) {
    double seconds = fmax(pace->simulating + pace->merging, 1e-9);
    double in_time = pace_quantum(pace) / 2 * pace->items / seconds;
    size_t record = stride(pace->farm->input_size) + stride(pace->farm->output_size);
    return fit_message(pace, fmin(in_time, fair_share(pace, (double)waiting)),
                       record + ITEM_OVERHEAD);
}

size_t pace_pieces(const Pace *pace, size_t available, size_t unfinished) {
    double rate = pace->pieces / fmax(pace->simulating, 1e-9);
    double worth_a_message = rate * 2 * MESSAGE_SECONDS * (double)pace->ranks;
    double share = fmax(fair_share(pace, (double)available * (double)unfinished), worth_a_message);
    double count = fmin(share, rate * pace_quantum(pace) / 2);
    return size_min(available, fit_message(pace, count, stride(pace->farm->piece_size)));
}
