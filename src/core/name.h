/* Short names made from parts: of datasets, keys and stages. */
#pragma once

#include <stdarg.h>
#include <stdio.h>

enum { NAME_CAPACITY = 256 };

/* NAME("%s/%s", group, member) is cut to fit, and lasts to the end of the enclosing block. */
#define NAME(...) name_format((char[NAME_CAPACITY]){0}, __VA_ARGS__)

__attribute__((format(printf, 2, 3))) static inline const char *
name_format(char *text, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, NAME_CAPACITY, format, arguments);
    va_end(arguments);
    return text;
}
