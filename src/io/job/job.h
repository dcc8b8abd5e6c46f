/* A job file, whatever its problem family. Keys are named by paths such as "harvest.paths".
 *
 * A family reads a job in three steps: job_check against its tables of keys (job/keys.h), then
 * job_default for the defaults that depend on other keys, then job_fill into its own structs. */
#pragma once

#include "core/arena.h"

typedef struct Job Job;

/* Each of `sets` is "a.b=VALUE", with any YAML value; null removes the key. The arena owns the job
 * and all the text that it gives out. The path "-" is standard input, which can be read once. */
Status job_read(Arena *arena, const char *path, char *const *sets, size_t set_count, Job **job);

/* The same from text. Messages call it `name`, and its files are in the working directory. */
Status job_parse(Arena *arena, const char *name, const char *text, char *const *sets,
                 size_t set_count, Job **job);

/* Whether the key is given, or has been given its default. */
bool job_has(const Job *job, const char *path);

/* Whether the key is given as this word. */
bool job_says(const Job *job, const char *path, const char *word);

/* Sets the key to this YAML value, unless it has one. */
Status job_default(Job *job, const char *path, const char *format, ...) PRINTF_LIKE(3);
void job_remove(Job *job, const char *path);

/* Canonical YAML with every default and with absolute file names: a job that means the same. */
Status job_resolved(const Job *job, char **yaml);

/* The same with `stand_in`, unquoted, for each file's name. */
Status job_resolved_with(const Job *job, const char *stand_in, char **yaml);

/* The absolute name of the file that a key names, which joins the job's inputs. */
Status job_file(Job *job, const char *path, const char **file);

/* One line for each input file: checksum and key. */
const char *job_inputs(const Job *job);

typedef struct JobFile {
    const char *name, *key; /* the key is "" for the job itself */
    struct JobFile *next;
} JobFile;

/* After job_check: the job's own file and all that its keys name, whether or not they are read. */
const JobFile *job_files(const Job *job);

/* Puts "file:line: key: " before the current message; the line is of the nearest key given. */
void job_blame(const Job *job, const char *path);

#define JOB_FAIL(job, path, ...) (error_set(__VA_ARGS__), job_blame(job, path), BAD_INPUT)

#define JOB_TRY(job, path, call)                                                                   \
    do {                                                                                           \
        Status blamed_ = (call);                                                                   \
        if (blamed_ != OK) return (job_blame(job, path), blamed_);                                 \
    } while (0)
