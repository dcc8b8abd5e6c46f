/* Work that can be spread over ranks without changing a bit of the answer.
 *
 * An item (a state, say) is worked in numbered pieces. Pieces are simulated anywhere and in any
 * order, and merged into the item's sum in order. The item is concluded after `first_pieces`, and
 * again whenever the count that the conclusion asked for is reached. Callbacks are pure functions
 * of their arguments; `context` may hold work space. Sizes count doubles. */
#pragma once

#include "core/arena.h"

/* Pieces from a multiple of this on are another attempt at the item, such as one on a finer grid. A
 * conclusion that asks for a count past the next multiple skips to it. */
#define FARM_ATTEMPT ((size_t)1 << 40)

typedef struct {
    size_t index;
    const double *input;
} FarmItem;

typedef struct {
    size_t input_size, piece_size, sum_size, output_size;
    size_t first_pieces; /* 0 makes the farm a plain map, which needs only `conclude` */
    void *context;
    Status (*simulate)(void *context, FarmItem item, size_t number, double *piece);
    /* `sum` starts as zeros. */
    Status (*merge)(void *context, FarmItem item, size_t number, const double *piece, double *sum);
    /* *pieces holds the count merged. Either fill all of `output`, or raise *pieces to go on. */
    Status (*conclude)(void *context, FarmItem item, const double *sum, size_t *pieces,
                       double *output);
} Farm;

/* Works one item to its end on this rank alone. `work` holds piece_size + sum_size doubles. */
Status farm_work_item(const Farm *farm, FarmItem item, double *work, double *output);
