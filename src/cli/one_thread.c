/* As it is loaded, OpenBLAS starts a thread for each processor that it may use, and each reserves
 * 128 MB. Under a cap on memory they try for ever, and the process cannot end. A rank needs none of
 * them, so it keeps to one processor while the libraries start. OPENBLAS_NUM_THREADS cannot serve:
 * the C library sets up the environment after the only hook that is early enough. */
#include <sched.h>
#include <stdbool.h>

static cpu_set_t allowed[8]; /* room for 8,192 processors */
static bool narrowed;

static void narrow(void) {
    cpu_set_t one[sizeof(allowed) / sizeof(allowed[0])] = {0};
    int here = sched_getcpu();
    if (here < 0 || sched_getaffinity(0, sizeof(allowed), allowed) != 0) return;
    CPU_SET_S((size_t)here, sizeof(one), one);
    narrowed = sched_setaffinity(0, sizeof(one), one) == 0;
}

__attribute__((section(".preinit_array"), used)) static void (*before_libraries)(void) = narrow;

__attribute__((constructor)) static void after_libraries(void) {
    if (narrowed) sched_setaffinity(0, sizeof(allowed), allowed);
}
