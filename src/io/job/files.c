/* The files that a job names. */
#include <errno.h>
#include <inttypes.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "io/job/internal.h"
#include "io/table/table.h"

/* A file that is not there is no error yet: a result's job may outlive its inputs. */
Status file_locate(Job *job, Node *node) {
    char *beside = node->text, found[PATH_MAX];
    if (*beside != '/') TRY(arena_format(job->arena, &beside, "%s/%s", job->folder, node->text));
    node->spelling = SPELT_TEXT;
    bool exists = realpath(beside, found) || (node->set && realpath(node->text, found));
    return arena_format(job->arena, &node->text, "%s", exists ? found : beside);
}

static Status note_input(Job *job, const char *path, const char *file) {
    char *ending = NULL;
    TRY(arena_format(job->arena, &ending, " %s\n", path));
    if (strstr(job->inputs, ending)) return OK;
    TableChecksum sum;
    JOB_TRY(job, path, table_checksum(file, &sum));
    return arena_format(job->arena, &job->inputs, "%scrc32:%08" PRIx32 ":%" PRIu64 "%s",
                        job->inputs, sum.crc32, sum.bytes, ending);
}

Status job_file(Job *job, const char *path, const char **file) {
    const Node *node = node_find(&job->root, path);
    if (!node) return JOB_FAIL(job, path, "this key is required");
    struct stat about;
    if (stat(node->text, &about) != 0)
        return JOB_FAIL(job, path, "cannot open %s: %s (paths are relative to the job file)",
                        node->text, strerror(errno));
    if (!S_ISREG(about.st_mode)) return JOB_FAIL(job, path, "%s is not a plain file", node->text);
    *file = node->text;
    return note_input(job, path, *file);
}

const char *job_inputs(const Job *job) {
    return job->inputs;
}
