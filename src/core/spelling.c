#include "core/spelling.h"

#include <ctype.h>

#include "core/arena.h"

size_t spelling_distance(const char *name, const char *part, size_t length) {
    size_t row[LONGEST_NAME + 1];
    length = size_min(length, LONGEST_NAME);
    for (size_t j = 0; j <= length; j++) row[j] = j;
    for (size_t i = 0; name[i] && i < LONGEST_NAME; i++) {
        size_t diagonal = row[0]++;
        for (size_t j = 1; j <= length; j++) {
            size_t replace =
                diagonal + (tolower((unsigned char)name[i]) != tolower((unsigned char)part[j - 1]));
            diagonal = row[j];
            row[j] = size_min(replace, size_min(row[j], row[j - 1]) + 1);
        }
    }
    return row[length];
}
