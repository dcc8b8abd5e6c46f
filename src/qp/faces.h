/* The QP for blocks of lanes whose drifts lie in a small subspace:
 *
 *     maximise  z.V u - u.Sigma u / 2   over the mandate,    V: p x n
 *
 * On one face of the mandate the solution is affine in z. All lanes share one factorised face, the
 * home, and each keeps a small tableau for the limits in which its own face differs. A lane takes
 * a kept face near its z, follows the straight line to it, and pivots wherever a limit is met or a
 * price turns. Its bits depend only on the block's terms since the last restart. lift.h adds the
 * caps on gross weight and tracking error. */
#pragma once

#include "core/simd/lanes.h"
#include "qp/qp.h"

enum { MAX_FACE_SIZE = 128 }; /* of p */

typedef struct Faces Faces;

/* Keeps the pointers. The home is the face of the solution at `home`, which has p values. */
Status faces_create(Arena *arena, const double *covariance, const Mandate *mandate,
                    const double *basis, size_t size, const double *home, Faces **faces);

/* From now on each lane in a block's second half is near its twin in the first, and starts from its
 * face. */
void faces_pair_lanes(Faces *faces);

/* Forgets where the lanes were, and every Slope. */
void faces_restart(Faces *faces);

/* The derivative of V u in z: a symmetric p x p matrix. */
typedef const float *Slope;

/* From p fields of z, fills p fields of V u and one of u.Sigma u: NaN in a lane that is unsolved or
 * out of memory. `slopes` gets one for each lane, and `weights` n values a lane; either may be
 * null.
 */
SIMD_DECLARE(void, faces_solve,
             (Faces * faces, DoubleField *z, DoubleField *out, size_t lanes, Slope *slopes,
              double *weights));
