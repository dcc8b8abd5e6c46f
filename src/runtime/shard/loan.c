/* Making tasks from the board's items, and taking in their replies. */
#include <string.h>

#include "core/clock.h"
#include "runtime/shard/board.h"

enum { RANGES_A_RANK = 4 }; /* bounds the pieces that wait for their turn */

static Status lend_range(Board *board, Loan *loan, Parcel **task) {
    size_t input_size = board->hand->farm->input_size;
    Item *item = NULL;
    if (board->ranges >= RANGES_A_RANK * board->pace.ranks) return OK;
    TRY(board_peek(board, &item));
    if (!item) return OK;
    TRY(board_need_sum(board, item));
    TRY(post_new(&board->hand->post, PARCEL_PIECES, input_size + 1, task));
    Label *label = &(*task)->label;
    label->merged = item->issued;
    label->count = pace_pieces(&board->pace, item->tally.wanted - item->issued, board->unfinished);
    memcpy((*task)->data, item->input, input_size * sizeof(double));
    task_indices(*task)[0] = (double)item->index;
    item->issued += label->count;
    if (item->issued == item->tally.wanted) board_pop(board);
    board->ranges++;
    *loan = (Loan){item, 0};
    return OK;
}

/* A begun item travels alone. One with ranges out is queued again when they come in. */
static Status choose_items(Board *board, Loan *loan) {
    size_t limit = pace_items(&board->pace, board->unfinished - board->lent);
    *loan = (Loan){0};
    for (Item **end = &loan->items, *item = NULL; loan->whole < limit;) {
        TRY(board_peek(board, &item));
        if (!item || (item->issued && loan->whole)) break;
        board_pop(board);
        if (item->issued > item->tally.merged) continue;
        *end = item;
        end = &item->next;
        loan->whole++;
        if (item->issued) break;
    }
    board->lent += loan->whole;
    return OK;
}

static Status lend_items(Board *board, Loan *loan, Parcel **task) {
    const Farm *farm = board->hand->farm;
    TRY(choose_items(board, loan));
    if (!loan->items) return OK;
    Tally tally = loan->items->tally;
    size_t inputs = loan->whole * stride(farm->input_size), sum = tally.merged ? farm->sum_size : 0;
    TRY(post_new(&board->hand->post, PARCEL_ITEMS, inputs + sum + loan->whole, task));
    (*task)->label =
        (Label){PARCEL_ITEMS, loan->whole, .merged = tally.merged, .wanted = tally.wanted};
    double *input = (*task)->data, *index = task_indices(*task);
    for (Item *item = loan->items; item; item = item->next, input += stride(farm->input_size)) {
        memcpy(input, item->input, farm->input_size * sizeof(double));
        *index++ = (double)item->index;
    }
    if (sum) memcpy(input, loan->items->sum, sum * sizeof(double));
    return OK;
}

Status board_lend(Board *board, Loan *loan, Parcel **task) {
    *task = NULL;
    if (!board->first && !board->fresh) return OK;
    bool split = pace_should_split(&board->pace, board->unfinished);
    TRY(split ? lend_range(board, loan, task) : lend_items(board, loan, task));
    if (*task) (*task)->label.quantum = pace_quantum(&board->pace);
    return OK;
}

static Status settle_items(Board *board, Loan loan, const Parcel *reply) {
    const Farm *farm = board->hand->farm;
    const double *data = reply->data;
    board->lent -= loan.whole;
    board->advanced |= reply->label.count || reply->label.merged;
    size_t i = 0;
    for (Item *item = loan.items, *next; item; item = next, i++) {
        next = item->next;
        if (i < reply->label.count) {
            TRY(board_finish(board, item, data));
            data += stride(farm->output_size);
            continue;
        }
        if (i == reply->label.count && reply->label.merged) {
            TRY(board_need_sum(board, item));
            memcpy(item->sum, data, farm->sum_size * sizeof(double));
            item->tally = (Tally){reply->label.merged, reply->label.wanted};
            item->issued = item->tally.merged;
        }
        board_queue(board, item);
    }
    return OK;
}

static Status merge_range(Board *board, Item *item, const Parcel *range) {
    const Farm *farm = board->hand->farm;
    double started = clock_seconds();
    for (size_t i = 0; i < range->label.count; i++)
        TRY(farm_absorb(farm, (FarmItem){item->index, item->input},
                        range->data + i * stride(farm->piece_size), &item->tally, item->sum,
                        board->hand->output));
    board->pace.merging += clock_seconds() - started;
    board->advanced = true;
    return OK;
}

static Status settle_range(Board *board, Item *item, Parcel *reply) {
    Parcel **place = &item->early;
    while (*place && (*place)->label.merged < reply->label.merged) place = &(*place)->next;
    reply->next = *place;
    *place = reply;
    while (item->early && item->early->label.merged == item->tally.merged) {
        Parcel *range = item->early;
        TRY(merge_range(board, item, range));
        item->early = range->next;
        post_recycle(&board->hand->post, range);
        board->ranges--;
    }
    if (item->tally.merged >= item->tally.wanted)
        return board_finish(board, item, board->hand->output);
    if (item->issued < item->tally.wanted) board_queue(board, item);
    return OK;
}

Status board_settle(Board *board, Loan loan, Parcel *reply) {
    pace_note(&board->pace, &reply->label);
    if (!loan.whole) return settle_range(board, loan.items, reply);
    Status status = settle_items(board, loan, reply);
    post_recycle(&board->hand->post, reply);
    return status;
}
