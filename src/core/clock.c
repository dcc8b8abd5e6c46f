#include "core/clock.h"

#include <time.h>

static double origin;

double clock_seconds(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec - origin;
}

__attribute__((constructor)) static void note_origin(void) {
    origin = clock_seconds();
}

void clock_sleep(double seconds) {
    struct timespec span = {.tv_sec = (time_t)seconds};
    span.tv_nsec = (long)(1e9 * (seconds - (double)span.tv_sec));
    nanosleep(&span, NULL);
}
