#include "runtime/shard/board.h"

#include <stdlib.h>
#include <string.h>

static Status allocate(size_t bytes, void **block) {
    *block = aligned_alloc(64, (bytes / 64 + 1) * 64);
    return *block ? OK : FAIL(FAILED, "out of memory for the items in hand");
}

static Status new_item(Board *board, Item **made) {
    const Farm *farm = board->hand->farm;
    void *block = board->spare;
    if (board->spare)
        board->spare = board->spare->after;
    else
        TRY(allocate(sizeof(Item) + farm->input_size * sizeof(double), &block));
    Item *item = block;
    *item = (Item){.after = board->items, .tally = {0, farm->first_pieces}};
    if (board->items) board->items->before = item;
    *made = board->items = item;
    return OK;
}

static void retire(Board *board, Item *item) {
    *(item->before ? &item->before->after : &board->items) = item->after;
    if (item->after) item->after->before = item->before;
    for (Parcel *parcel = item->early, *next; parcel; parcel = next) {
        next = parcel->next;
        post_recycle(&board->hand->post, parcel);
    }
    free(item->sum);
    item->after = board->spare;
    board->spare = item;
}

void board_free(Board *board) {
    for (Item *item = board->items, *after; item; item = after) {
        after = item->after;
        retire(board, item);
    }
    for (Item *item = board->spare, *after; item; item = after) {
        after = item->after;
        free(item);
    }
}

Status board_need_sum(Board *board, Item *item) {
    if (item->sum) return OK;
    size_t bytes = board->hand->farm->sum_size * sizeof(double);
    void *block = NULL;
    TRY(allocate(bytes, &block));
    item->sum = memset(block, 0, bytes);
    return OK;
}

void board_queue(Board *board, Item *item) {
    if (item->queued) return;
    item->queued = true;
    item->next = NULL;
    *(board->first ? &board->last->next : &board->first) = item;
    board->last = item;
}

Item *board_pop(Board *board) {
    Item *item = board->first;
    board->first = item->next;
    item->queued = false;
    item->next = NULL;
    return item;
}

Status board_peek(Board *board, Item **item) {
    if (!board->first && board->fresh) {
        TRY(new_item(board, item));
        TRY(board->spread->take(board->spread->context, &(*item)->index, (*item)->input));
        board->fresh--;
        board_queue(board, *item);
    }
    *item = board->first;
    return OK;
}

Status board_finish(Board *board, Item *item, const double *output) {
    TRY(board->spread->deliver(board->spread->context, item->index, output));
    retire(board, item);
    board->unfinished--;
    return OK;
}

Status board_open(Board *board) {
    const Farm *farm = board->hand->farm;
    const Spread *spread = board->spread;
    board->fresh = spread->fresh;
    board->unfinished = spread->fresh + spread->begun_count;
    for (size_t i = 0; i < spread->begun_count; i++) {
        const double *record = spread->begun + i * farm_begun_size(farm);
        Item *item = NULL;
        TRY(new_item(board, &item));
        TRY(board_need_sum(board, item));
        item->index = (size_t)record[0];
        item->tally = (Tally){(size_t)record[1], (size_t)record[2]};
        item->issued = item->tally.merged;
        memcpy(item->input, record + BEGUN_HEAD, farm->input_size * sizeof(double));
        memcpy(item->sum, record + BEGUN_HEAD + farm->input_size, farm->sum_size * sizeof(double));
        board_queue(board, item);
    }
    return OK;
}

size_t board_save(const Board *board, double *records) {
    const Farm *farm = board->hand->farm;
    size_t count = 0;
    for (const Item *item = board->items; item; item = item->after) {
        if (item->tally.merged == 0) continue;
        count++;
        if (!records) continue;
        records[0] = (double)item->index;
        records[1] = (double)item->tally.merged;
        records[2] = (double)item->tally.wanted;
        memcpy(records + BEGUN_HEAD, item->input, farm->input_size * sizeof(double));
        memcpy(records + BEGUN_HEAD + farm->input_size, item->sum, farm->sum_size * sizeof(double));
        records += farm_begun_size(farm);
    }
    return count;
}

double board_remaining(const Board *board) {
    double remaining = (double)board->unfinished;
    for (const Item *item = board->items; item; item = item->after)
        if (item->tally.merged)
            remaining -= (double)item->tally.merged / (double)item->tally.wanted;
    return remaining;
}

bool board_has_advanced(const Board *board) {
    return board->advanced;
}
