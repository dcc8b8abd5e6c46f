#include "core/net/pass.h"

Status net_pass_create(Arena *arena, const Net *net, NetPass *pass) {
    for (size_t level = 0; level <= net->layers; level++) {
        TRY(NEW(arena, pass->value[level], net->width[level]));
        pass->gate[level] = pass->value[level];
        if (net->activation == SILU && level > 0 && level < net->layers)
            TRY(NEW(arena, pass->gate[level], net->width[level]));
    }
    return OK;
}
