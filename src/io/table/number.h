/* Numbers as people and spreadsheets write them: 1.5e-3, 0,25, 4,080.11, 1 234,5, 5%, $12, (3). */
#pragma once

#include "core/arena.h"

/* Reads a finite number, correctly rounded. `decimal` is '.', ',' or 0 if unknown. Returns null, or
 * else what is wrong with the text. */
const char *number_read(const char *text, char decimal, double *value);

/* The one decimal mark under which the text is a number, or 0. */
char number_shown_mark(const char *text);

bool number_is_valid(const char *text); /* under either mark */
bool number_is_digits(const char *text);

/* Empty, or NaN, NA, null, #N/A and their kin. */
bool number_is_missing(const char *text);

/* Holds a digit, a mark and a digit: a quantity, perhaps damaged, rather than a name or a code. */
bool number_has_fraction(const char *text);

/* Starts as a quantity does, such as 1.5x or 0.o5, which 0700.HK does not. */
bool number_is_damaged(const char *text);
