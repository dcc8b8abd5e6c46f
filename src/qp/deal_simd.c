/* Dealing the kept faces to the lanes, so that each has a short way to go.
 *
 * A way's pivots grow with the change in the drift, whose square is d.G d for a change d in z and
 * the basis's Gram matrix G. So each face keeps w = G z. If lanes i and j swap faces, the sum of
 * their squared ways changes by 2 (z_i - z_j).(w_i - w_j). */
#include "core/simd/vector.h"
#include "qp/tableau.h"

enum { SWEEPS = 2 };

/* The least (z_i - z_j).(w_i - w_j) over j < count, if that is below `bound`, is at the j that this
 * returns; else it returns i. */
static size_t find_partner(const Faces *faces, DoubleField *z, size_t i, size_t count,
                           double bound) {
    Doubles least = doubles_of(bound), best = doubles_of((double)i), number;
    for (int v = 0; v < DOUBLE_LANES; v++) number[v] = v;
    EACH_DOUBLES (j, count) {
        Doubles sum = doubles_of(0);
        for (size_t r = 0; r < faces->dealt; r++)
            sum += (z[r][i] - DOUBLES(z[r], j)) * (faces->kept[r][i] - DOUBLES(faces->kept[r], j));
        Longs better = (Longs)(sum < least) & (Longs)(number < (double)count);
        least = doubles_select(better, sum, least);
        best = doubles_select(better, number, best);
        number += DOUBLE_LANES;
    }
    int winner = 0;
    for (int v = 1; v < DOUBLE_LANES; v++) winner = least[v] < least[winner] ? v : winner;
    return (size_t)best[winner];
}

static void swap_faces(Faces *faces, size_t i, size_t j) {
    FaceLane lane = faces->lanes[i];
    faces->lanes[i] = faces->lanes[j];
    faces->lanes[j] = lane;
    for (size_t r = 0; r < faces->dealt; r++) {
        double kept = faces->kept[r][i];
        faces->kept[r][i] = faces->kept[r][j];
        faces->kept[r][j] = kept;
    }
}

void SIMD(faces_deal)(Faces *faces, DoubleField *z, size_t count) {
    size_t p = faces->dealt, placed = size_min(faces->started, count);
    bool pays = faces->turns * faces->watched > placed * placed * p;
    for (int sweep = 0; p && pays && sweep < SWEEPS; sweep++)
        for (size_t i = 0; i < placed; i++)
            swap_faces(faces, i, find_partner(faces, z, i, placed, 0));
    faces->turns = 0;
    for (size_t r = 0; r < p; r++)
        EACH_DOUBLES (l, count) {
            Doubles sum = doubles_of(0);
            for (size_t c = 0; c < p; c++) sum += faces->gram[r * p + c] * DOUBLES(z[c], l);
            DOUBLES(faces->kept[r], l) = sum;
        }
    for (size_t l = placed; l < count; l++)
        faces->parent[l] = p ? find_partner(faces, z, l, l, INFINITY) : l - (l > 0);
}
