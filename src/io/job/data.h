/* The values of KEY_DATA and KEY_NAMES keys. Data is a number, a list, a mapping of names to values
 * (the values may be lists or mappings, for a matrix), or the name of a CSV file. */
#pragma once

#include "io/job/job.h"
#include "io/table/table.h"

/* What the rows or the columns stand for. */
typedef struct {
    char *const *names;
    size_t count;
    const char *noun; /* such as "asset" */
} Labels;

#define JOB_ONE_COLUMN ((Labels){NULL, 1, "value"})

/* A list of distinct names, or the keys of a mapping. None if the key is absent. */
Status job_names(Job *job, const char *path, char ***names, size_t *count);

/* As job_default. */
Status job_default_names(Job *job, const char *path, char *const *names, size_t count);

Status job_default_numbers(Job *job, const char *path, const double *values, size_t rows,
                           size_t columns);

/* The data as it is written, a vector being one column. The sizes are hints, or 0. `table->path` is
 * null unless it is from a file. */
Status job_raw_vector(Job *job, const char *path, size_t count, Table *table);
Status job_raw_matrix(Job *job, const char *path, size_t rows, size_t columns, Table *table);

/* Puts raw data in the order of the labels: by name where it has names, else as it stands. If rows
 * and columns are the same names, labels on one side serve both. */
Status job_arrange(Job *job, const char *path, const Table *table, Labels rows, Labels columns,
                   double *values);

Status job_matrix(Job *job, const char *path, Labels rows, Labels columns, double *values);

enum {
    JOB_OPTIONAL = 1, /* an absent key, or a name that an inline mapping lacks, changes nothing */
    JOB_SPARSE_FILE = 2, /* nor does a name that a file lacks */
    JOB_ONE_FOR_ALL = 4, /* one number may stand for all */
    JOB_BY_NAME = 8,     /* the labels have no order that a plain list could follow */
};
Status job_vector(Job *job, const char *path, Labels labels, unsigned flags, double *values);

/* A [low, high] or one number for each label. */
Status job_ranges(Job *job, const char *path, Labels labels, double (*ranges)[2]);

/* The text of a key that holds one value, or null. */
const char *job_text(const Job *job, const char *path);

/* Whether the key, or any of its items, is a formula and not a plain number. */
bool job_has_formula(const Job *job, const char *path);

/* Each label's text, or null where there is none. One value stands for all. Of KEY_DATA it gives
 * the formulas alone, since job_vector gives the numbers. */
Status job_formulas(Job *job, const char *path, Labels labels, const char **texts);
