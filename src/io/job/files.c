/* The files that a job names. */
#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <zlib.h>

#include "io/job/internal.h"

Status job_list_file(Job *job, const char *path, const char *name) {
    JobFile *file = NULL;
    char *copy = NULL, *key = NULL;
    TRY(NEW(job->arena, file, 1));
    TRY(arena_format(job->arena, &copy, "%s", name));
    TRY(arena_format(job->arena, &key, "%s", path));
    *file = (JobFile){.name = copy, .key = key, .next = job->files};
    job->files = file;
    return OK;
}

void job_unlist_removed_files(Job *job) {
    for (JobFile **link = &job->files; *link;) {
        if (*(*link)->key && !node_find(&job->root, (*link)->key))
            *link = (*link)->next;
        else
            link = &(*link)->next;
    }
}

const JobFile *job_files(const Job *job) {
    return job->files;
}

/* Adds the checksum and size of the file as it is stored, compressed or not, once for each key. */
static Status note_input(Job *job, const char *path, const char *name) {
    char *ending = NULL;
    TRY(arena_format(job->arena, &ending, " %s\n", path));
    if (strstr(job->inputs, ending)) return OK;
    FILE *file = fopen(name, "rbe");
    if (!file) return JOB_FAIL(job, path, "%s: %s", name, strerror(errno));
    unsigned char chunk[1 << 16];
    unsigned long crc = 0, bytes = 0;
    while (!feof(file) && !ferror(file)) {
        size_t length = fread(chunk, 1, sizeof(chunk), file);
        crc = crc32_z(crc, chunk, length);
        bytes += length;
    }
    int problem = ferror(file) ? errno : 0;
    fclose(file);
    if (problem) return JOB_FAIL(job, path, "%s: %s", name, strerror(problem));
    return arena_format(job->arena, &job->inputs, "%scrc32:%08lx:%lu%s", job->inputs, crc, bytes,
                        ending);
}

Status job_file(Job *job, const char *path, const char **file) {
    const Node *node = node_find(&job->root, path);
    if (!node) return JOB_FAIL(job, path, "this key is required");
    if (!node->names_file) TRY(job_list_file(job, path, node->text));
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
