#include "core/net/fold.h"

Status fold_create(Arena *arena, const Net *net, Fold *fold) {
    size_t widest = 0;
    for (size_t level = 1; level <= net->layers; level++)
        widest = size_max(widest, net->width[level]);
    TRY(NEW(arena, fold->features, MAX_LANES));
    TRY(NEW(arena, fold->maps[0], widest));
    return NEW(arena, fold->maps[1], widest);
}
