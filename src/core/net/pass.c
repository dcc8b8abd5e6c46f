/* The work space of a pass, plain or folded. */
#include "core/net/fold.h"

Status net_pass_create(Arena *arena, const Net *net, NetPass *pass) {
    for (size_t level = 0; level <= net->layers; level++) {
        TRY(NEW(arena, pass->value[level], net->width[level]));
        pass->gate[level] = pass->value[level];
        if (net->activation == SILU && level > 0 && level < net->layers)
            TRY(NEW(arena, pass->gate[level], net->width[level]));
    }
    return OK;
}

Status fold_create(Arena *arena, const Net *net, Fold *fold) {
    size_t widest = 0;
    for (size_t level = 1; level <= net->layers; level++)
        widest = size_max(widest, net->width[level]);
    TRY(NEW(arena, fold->features, MAX_LANES));
    TRY(NEW(arena, fold->maps[0], widest));
    return NEW(arena, fold->maps[1], widest);
}
