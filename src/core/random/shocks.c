#include "core/random/shocks.h"

#include <lapacke.h>
#include <math.h>

static size_t add_split(BridgeSplit *splits, size_t count, size_t start, size_t end) {
    if (end - start < 2) return count;
    size_t middle = (start + end) / 2;
    double left = (double)(middle - start), right = (double)(end - middle);
    splits[count] = (BridgeSplit){start, middle, end, (float)(left / (left + right)),
                                  (float)sqrt(left * right / (left + right))};
    return count + 1;
}

/* Broadest first. Entry 0 stands for the path's end, so that normal j belongs to entry j. */
static void plan_bridge(BridgeSplit *splits, size_t steps) {
    splits[0] = (BridgeSplit){.end = steps, .spread = sqrtf((float)steps)};
    size_t count = add_split(splits, 1, 0, steps);
    for (size_t i = 1; i < count; i++) {
        count = add_split(splits, count, splits[i].start, splits[i].middle);
        count = add_split(splits, count, splits[i].middle, splits[i].end);
    }
}

/* How far one unit of a split's normal has moved the path after t steps: a ramp, or a hat. */
static double displacement(const BridgeSplit *split, size_t t) {
    if (split->middle == 0) return split->spread * (double)t / (double)split->end;
    if (t <= split->start || t >= split->end) return 0;
    if (t <= split->middle)
        return split->spread * (double)(t - split->start) / (double)(split->middle - split->start);
    return split->spread * (double)(split->end - t) / (double)(split->end - split->middle);
}

/* The eigenvectors of the leading displacements' Gram matrix, largest eigenvalue first. */
static Status plan_rotation(Shocks *shocks) {
    size_t size = shocks->leading = size_min(shocks->steps, PRINCIPAL_COMPONENTS);
    double gram[PRINCIPAL_COMPONENTS][PRINCIPAL_COMPONENTS] = {{0}}, values[PRINCIPAL_COMPONENTS];
    for (size_t t = 1; t <= shocks->steps; t++)
        for (size_t i = 0; i < size; i++)
            for (size_t j = i; j < size; j++)
                gram[i][j] +=
                    displacement(&shocks->splits[i], t) * displacement(&shocks->splits[j], t);
    if (LAPACKE_dsyev(LAPACK_ROW_MAJOR, 'V', 'U', (int)size, gram[0], PRINCIPAL_COMPONENTS, values))
        return FAIL(FAILED, "LAPACK could not find the principal components of a path");
    for (size_t i = 0; i < size; i++)
        for (size_t j = 0; j < size; j++) shocks->rotation[i][j] = (float)gram[i][size - 1 - j];
    return OK;
}

Status shocks_create(Arena *arena, size_t steps, size_t components, bool sobol, Shocks *shocks) {
    *shocks = (Shocks){.steps = steps, .components = components};
    TRY(NEW(arena, shocks->values, steps * components));
    TRY(NEW(arena, shocks->rows, steps * components));
    if (sobol) {
        TRY(sobol_create(arena, &shocks->sobol));
        TRY(NEW(arena, shocks->splits, steps));
        plan_bridge(shocks->splits, steps);
        TRY(plan_rotation(shocks));
    }
    for (size_t j = 0; j < steps; j++)
        for (size_t c = 0; c < components; c++)
            shocks->rows[j * components + c] =
                shocks_at(shocks, c, sobol ? shocks->splits[j].middle : j);
    return OK;
}
