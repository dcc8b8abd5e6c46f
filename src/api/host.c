/* The calling program's settings, changed for one call and then put back. */
#include <cblas.h>
#include <locale.h>
#include <pthread.h>

#include "api/handle.h"

/* OpenBLAS has one setting for the process, so the last call to leave restores it. */
static pthread_mutex_t blas_lock = PTHREAD_MUTEX_INITIALIZER;
static int blas_borrowers, host_threads;

static void return_blas(void *unused) {
    (void)unused;
    pthread_mutex_lock(&blas_lock);
    if (--blas_borrowers == 0) openblas_set_num_threads(host_threads);
    pthread_mutex_unlock(&blas_lock);
}

static void return_locale(void *host_locale) {
    freelocale(uselocale(host_locale));
}

Status host_borrow(Arena *arena) {
    locale_t plain = newlocale(LC_ALL_MASK, "C", NULL);
    if (!plain) return FAIL(FAILED, "the C locale is not available");
    TRY(arena_defer(arena, return_locale, uselocale(plain)));
    pthread_mutex_lock(&blas_lock);
    if (blas_borrowers++ == 0) {
        host_threads = openblas_get_num_threads();
        openblas_set_num_threads(1);
    }
    pthread_mutex_unlock(&blas_lock);
    return arena_defer(arena, return_blas, NULL);
}
