/* Errors and notices. Library code records a message and returns; only the command line prints. */
#pragma once

#include <stddef.h>

/* The values are the program's exit statuses. */
typedef enum {
    OK = 0,
    FAILED = 1,    /* a failure of the machine or of a library */
    BAD_INPUT = 2, /* the user can mend it */
    FLAGGED = 3,   /* finished, but some state's status is not 0 */
    STOPPED = 75,  /* stopped early, and resumable */
} Status;

enum { ERROR_CAPACITY = 2048 };

#define PRINTF_LIKE(format_index)                                                                  \
    __attribute__((format(printf, (format_index), (format_index) + 1)))

void error_set(const char *format, ...) PRINTF_LIKE(1);
void error_prefix(const char *format, ...) PRINTF_LIKE(1);

/* This thread's last message: one sentence or two, with no final newline. */
const char *error_message(void);

/* return FAIL(BAD_INPUT, "...", ...); */
#define FAIL(status, ...) (error_set(__VA_ARGS__), (status))

/* Passes a failure up. */
#define TRY(call)                                                                                  \
    do {                                                                                           \
        Status tried_ = (call);                                                                    \
        if (tried_ != OK) return tried_;                                                           \
    } while (0)

/* Passes a failure up, with "context: " put before its message. */
#define TRY_IN(call, ...)                                                                          \
    do {                                                                                           \
        Status tried_ = (call);                                                                    \
        if (tried_ != OK) return (error_prefix(__VA_ARGS__), tried_);                              \
    } while (0)

/* A notice tells the user of something that is no error. It goes to the handler, if one is set. */
void notice(const char *format, ...) PRINTF_LIKE(1);
void notice_set_handler(void (*handler)(const char *text));
