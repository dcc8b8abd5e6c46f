/* Numbers and names in words, for summaries and progress lines. */
#pragma once

#include <stdbool.h>
#include <stdio.h>

#include "core/error.h"

typedef struct {
    char text[160];
} Phrase;

/* As "4.2 s", "3 min 10 s" or "2 h 05 min". */
Phrase duration_text(double seconds);

/* A bound on a share, in percent, rounded up to two digits: "0.043%". */
Phrase bound_text(double share);

/* A yearly return in basis points, with its error if that reaches the last digit: "0.089", or
 * "13.7 +- 0.2". */
Phrase points_text(double yearly, double error);

/* Money, to four digits or to the unit: "5.470", "12,500". One that the job gave has no trailing
 * zeros. */
Phrase amount_text(double amount);
Phrase given_amount_text(double amount);

/* A user's text, cut to `width` columns of a terminal (at most 32) and without control characters.
 */
Phrase fitted_text(const char *text, int width, bool padded);

/* Prints lines of at most 80 columns, broken at spaces. */
void paragraph(FILE *out, const char *format, ...) PRINTF_LIKE(2);

static inline const char *plural(size_t count) {
    return count == 1 ? "" : "s";
}
