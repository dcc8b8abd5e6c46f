#include "core/error.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

static _Thread_local char message[ERROR_CAPACITY];
static void (*notice_handler)(const char *text);

/* Formats into a buffer of its own, since an argument may be the current message. */
#define FORMAT_INTO(text, format)                                                                  \
    char text[ERROR_CAPACITY];                                                                     \
    va_list arguments;                                                                             \
    va_start(arguments, format);                                                                   \
    vsnprintf(text, sizeof(text), format, arguments);                                              \
    va_end(arguments)

void error_set(const char *format, ...) {
    FORMAT_INTO(text, format);
    memcpy(message, text, strlen(text) + 1);
}

void error_prefix(const char *format, ...) {
    FORMAT_INTO(context, format);
    error_set("%s: %s", context, message);
}

const char *error_message(void) {
    return message;
}

void notice(const char *format, ...) {
    FORMAT_INTO(text, format);
    if (notice_handler) notice_handler(text);
}

void notice_set_handler(void (*handler)(const char *text)) {
    notice_handler = handler;
}
