#include "core/clock.h"

#include <time.h>

static double origin;

static double read_clock(clockid_t which) {
    struct timespec now;
    clock_gettime(which, &now);
    return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}

double clock_seconds(void) {
    return read_clock(CLOCK_MONOTONIC) - origin;
}

double clock_cpu_seconds(void) {
    return read_clock(CLOCK_THREAD_CPUTIME_ID);
}

__attribute__((constructor)) static void note_origin(void) {
    origin = clock_seconds();
}

void clock_sleep(double seconds) {
    struct timespec span = {.tv_sec = (time_t)seconds};
    span.tv_nsec = (long)(1e9 * (seconds - (double)span.tv_sec));
    nanosleep(&span, NULL);
}
