/* What every unit test includes. */
#pragma once

#include <math.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#include <cmocka.h>

#include "core/arena.h"

/* Ends the test, in a way that the static analyser can see. */
#define FAIL_TEST(...)                                                                             \
    do {                                                                                           \
        fail_msg(__VA_ARGS__);                                                                     \
        abort();                                                                                   \
    } while (0)

static inline void assert_ok(Status status) {
    if (status != OK) FAIL_TEST("status %d: %s", (int)status, error_message());
}

static inline void assert_refused(Status status, const char *words) {
    if (status != BAD_INPUT) FAIL_TEST("status %d where \"%s\" was due", (int)status, words);
    if (!strstr(error_message(), words)) FAIL_TEST("\"%s\" lacks \"%s\"", error_message(), words);
}

#define assert_near(got, want, tolerance)                                                          \
    do {                                                                                           \
        double got_ = (got), want_ = (want);                                                       \
        if (!(fabs(got_ - want_) <= (tolerance))) FAIL_TEST("%.15g is not %.15g", got_, want_);    \
    } while (0)
