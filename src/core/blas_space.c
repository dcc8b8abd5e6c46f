#include "core/blas_space.h"

#include <lapacke.h>
#include <stdatomic.h>

#include "core/memory.h"

enum { BLAS_BYTES = (128 + 8) << 20 }; /* OpenBLAS's BUFFER_SIZE on x86-64, and some to spare */

/* A factorisation of any size takes the work space, which OpenBLAS then keeps for later calls. */
Status blas_space_reserve(void) {
    static atomic_bool reserved;
    if (reserved) return OK;
    TRY(memory_check_room(BLAS_BYTES, "OpenBLAS"));
    double one = 1;
    reserved = LAPACKE_dpotrf_work(LAPACK_COL_MAJOR, 'L', 1, &one, 1) == 0;
    return reserved ? OK : FAIL(FAILED, "OpenBLAS did not start");
}
