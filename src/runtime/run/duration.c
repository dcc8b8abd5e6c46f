/* SLURM's time formats. */
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "runtime/run/run.h"

enum { MOST_FIELDS = 4, MOST_DIGITS = 9 };

static const struct {
    const char *separators;
    double unit[MOST_FIELDS];
} FORMATS[] = {
    {"", {60}},
    {":", {60, 1}},
    {"::", {3600, 60, 1}},
    {"-", {86400, 3600}},
    {"-:", {86400, 3600, 60}},
    {"-::", {86400, 3600, 60, 1}},
};

static bool split(const char *text, double *fields, char *separators) {
    for (size_t i = 0; i < MOST_FIELDS; i++) {
        size_t digits = strspn(text, "0123456789");
        if (digits == 0 || digits > MOST_DIGITS) return false;
        fields[i] = (double)strtol(text, NULL, 10);
        separators[i] = text[digits];
        if (!text[digits]) return true;
        text += digits + 1;
    }
    return false;
}

Status run_parse_time(const char *text, double *seconds) {
    *seconds = 0;
    if (strcasecmp(text, "UNLIMITED") == 0 || strcasecmp(text, "INFINITE") == 0) return OK;
    double fields[MOST_FIELDS] = {0};
    char separators[MOST_FIELDS] = "";
    bool valid = split(text, fields, separators);
    for (size_t format = 0; valid && format < LENGTH(FORMATS); format++) {
        if (strcmp(separators, FORMATS[format].separators) != 0) continue;
        for (size_t i = 0; i < MOST_FIELDS; i++) *seconds += fields[i] * FORMATS[format].unit[i];
        return OK;
    }
    return FAIL(BAD_INPUT,
                "\"%s\" is not a time. Write minutes, minutes:seconds, hours:minutes:seconds or "
                "days-hours[:minutes[:seconds]], as in 90, 0:30 or 1-12",
                text);
}
