/* The items that rank 0 has in hand: what goes into a task, and what comes of its reply. */
#pragma once

#include "runtime/shard/pace.h"

typedef struct Item {
    struct Item *before, *after; /* among all the items in hand */
    struct Item *next;           /* in the queue, or in a task */
    size_t index, issued;        /* pieces from tally.merged to `issued` are out in ranges */
    Tally tally;
    bool queued;
    double *sum;   /* null until it is needed */
    Parcel *early; /* ranges that came before their turn, in order */
    _Alignas(64) double input[];
} Item;

struct Board {
    Hand *hand;
    const Spread *spread;
    Pace pace;
    Item *items, *spare;
    Item *first, *last; /* the queue of items with pieces to hand out */
    size_t fresh, unfinished, lent;
    size_t ranges; /* out, or waiting for their turn */
    bool advanced;
};

/* Rank 0's note of a task: a chain of whole items, or the item of a range. */
typedef struct {
    Item *items;
    size_t whole; /* how many; 0 for a range */
} Loan;

Status board_open(Board *board);
void board_free(Board *board);

/* The next item with pieces to hand out, which stays in the queue; null if there is none. */
Status board_peek(Board *board, Item **item);
Item *board_pop(Board *board);
void board_queue(Board *board, Item *item);
Status board_need_sum(Board *board, Item *item);
Status board_finish(Board *board, Item *item, const double *output);

/* Leaves *task null if there is nothing to hand out just now. */
Status board_lend(Board *board, Loan *loan, Parcel **task);

/* Takes the reply over. */
Status board_settle(Board *board, Loan loan, Parcel *reply);
