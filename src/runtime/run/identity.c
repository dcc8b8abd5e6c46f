/* What an output is of and what made it: the root attributes. */
#include <cblas.h>
#include <sleef.h>
#include <stdio.h>
#include <string.h>
#include <yaml.h>
#include <zlib.h>

#include "core/simd/simd.h"
#include "runtime/run/internal.h"
#include "version.h"

enum { LONGEST_QUOTE = 200 };

/* OpenBLAS's configuration names its release and the kernels that it chose for this processor. */
double identity_fingerprint(void) {
    char text[512];
    snprintf(text, sizeof(text), "%s %s %s", simd_name(), openblas_get_config(), COSTATE_SOURCES);
    return (double)crc32_z(0, (const Bytef *)text, strlen(text));
}

Status identity_write(Store *store, const RunIdentity *identity) {
    char libraries[1024];
    snprintf(libraries, sizeof(libraries), "%.200s; %s; %s; SLEEF %d.%d.%d; libyaml %s; zlib %s",
             shard_library(), store_library(), openblas_get_config(), SLEEF_VERSION_MAJOR,
             SLEEF_VERSION_MINOR, SLEEF_VERSION_PATCHLEVEL, yaml_get_version_string(),
             zlibVersion());
    const char *const texts[][2] = {
        {"command", identity->command}, {"job", identity->job},        {"inputs", identity->inputs},
        {"version", COSTATE_VERSION},   {"commit", COSTATE_COMMIT},    {"sources", COSTATE_SOURCES},
        {"libraries", libraries},       {"vector_width", simd_name()},
    };
    TRY(store_set_integer(store, "", "format_version", RESULT_FORMAT));
    TRY(store_set_integer(store, "", "complete", 0));
    TRY(store_set_integer(store, "", "exit_status", STOPPED));
    TRY(store_set_integer(store, "", "ranks", 0));
    TRY(store_set_integer(store, "", "repeatable", 1));
    for (size_t i = 0; i < LENGTH(texts); i++)
        TRY(store_set_text(store, "", texts[i][0], texts[i][1] ? texts[i][1] : ""));
    return store_set_number(store, "timing", "fingerprint", identity_fingerprint());
}

Status identity_note_attempt(Store *store, size_t ranks, bool uniform) {
    double first = 0;
    TRY(store_get_number(store, "timing", "fingerprint", &first));
    if (!uniform || first != identity_fingerprint())
        TRY(store_set_integer(store, "", "repeatable", 0));
    return store_set_integer(store, "", "ranks", (int64_t)ranks);
}

static int quoted_length(const char *line) {
    return (int)size_min(strcspn(line, "\n"), LONGEST_QUOTE);
}

static const char *past_quoted(const char *text) {
    for (text++; *text && *text != '"'; text++) text += text[0] == '\\' && text[1];
    return text + (*text != 0);
}

/* Moves both to their first difference. RUN_ANY_FILE in ours matches any quoted text. */
static void skip_agreement(const char **theirs, const char **ours) {
    for (;;) {
        while (**ours && **theirs == **ours) {
            ++*theirs;
            ++*ours;
        }
        if (**theirs != '"' || strncmp(*ours, RUN_ANY_FILE, strlen(RUN_ANY_FILE)) != 0) return;
        *theirs = past_quoted(*theirs);
        *ours += strlen(RUN_ANY_FILE);
    }
}

/* The start of the line that holds `at`, or of a long line, a place shortly before it. */
static const char *quote_start(const char *text, const char *at) {
    const char *start = at;
    while (start > text && start[-1] != '\n' && at - start < LONGEST_QUOTE / 2) start--;
    while (start < at && *start == ' ') start++;
    return start;
}

static Status compare(Store *store, const char *key, const char *ours, const char *what) {
    SCRATCH(scratch);
    char *theirs = NULL;
    TRY(store_get_text(store, &scratch, "", key, &theirs));
    const char *had = theirs, *has = ours;
    skip_agreement(&had, &has);
    if (!*had && !*has) return OK;
    had = quote_start(theirs, had);
    has = quote_start(ours, has);
    return FAIL(BAD_INPUT, "%s is the result of %s: it has \"%.*s\" where this run has \"%.*s\"",
                store_path(store), what, quoted_length(had), had, quoted_length(has), has);
}

Status identity_check(Store *store, const RunIdentity *identity) {
    if (!store_has_attribute(store, "", "command") || !store_has_attribute(store, "", "sources"))
        return FAIL(BAD_INPUT, "%s exists and is not a Costate result", store_path(store));
    TRY(compare(store, "command", identity->command, "another command"));
    TRY(compare(store, "version", COSTATE_VERSION, "another version of Costate"));
    TRY(compare(store, "sources", COSTATE_SOURCES, "a build of Costate from other sources"));
    const char *job = identity->unplaced_job ? identity->unplaced_job : identity->job;
    TRY(compare(store, "job", job ? job : "", "another job"));
    return compare(store, "inputs", identity->inputs ? identity->inputs : "", "other input files");
}

Status run_check_version(Store *store, const char *group) {
    double version = RESULT_FORMAT;
    if (store_has_attribute(store, group, "format_version"))
        TRY(store_get_number(store, group, "format_version", &version));
    if (version == RESULT_FORMAT) return OK;
    return FAIL(BAD_INPUT,
                "%s has format_version %g, and this Costate reads only %d; use a newer Costate",
                store_path(store), version, RESULT_FORMAT);
}

Status run_check_format(Store *store) {
    if (!store_has_attribute(store, "", "format_version") ||
        !store_has_attribute(store, "", "command"))
        return FAIL(BAD_INPUT, "%s is not a Costate result", store_path(store));
    return run_check_version(store, "");
}

Status run_check_finished(Store *store) {
    double complete = 1;
    TRY(run_check_version(store, ""));
    if (store_has_attribute(store, "", "complete"))
        TRY(store_get_number(store, "", "complete", &complete));
    if (complete == 1) return OK;
    return FAIL(BAD_INPUT, "%s is unfinished; run its command again to finish it",
                store_path(store));
}
