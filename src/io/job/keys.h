/* Tables of keys. They drive validation, parsing, the resolved YAML and the help listing. */
#pragma once

#include <math.h>

#include "io/job/job.h"

typedef enum {
    KEY_FLAG,   /* bool */
    KEY_NUMBER, /* double */
    KEY_COUNT,  /* size_t */
    KEY_SEED,   /* uint64_t */
    KEY_CHOICE, /* an enum, in the order of `choices` */
    KEY_RANGE,  /* double[2], from [low, high] or one number */
    KEY_COUNTS, /* a size_t length, and directly after it size_t[capacity] */
    KEY_TEXT,   /* const char * */
    /* job_fill stores none of the rest. */
    KEY_SWITCH,     /* a section that may also be written as true or false */
    KEY_FILE,       /* see job_file */
    KEY_NAMES,      /* see job/data.h */
    KEY_DATA,       /* see job/data.h */
    KEY_SWEEP,      /* see job/sweep.h */
    KEY_FORMULAS,   /* one formula, or a list or a mapping of them; see job_formulas */
    KEY_DEFINITION, /* a formula, or a mapping with a `file` and a `column` */
} KeyType;

/* Under KEY_OR_FORMULA a number, or an item of inline data, may be a formula. It then reads
 * as 0. */
enum { KEY_REQUIRED = 1, KEY_ABOVE_LOW = 2, KEY_EVEN = 4, KEY_OR_FORMULA = 8 };

typedef struct {
    const char *path; /* within the group; a part "*" stands for any name */
    KeyType type;
    size_t offset;
    const char *fallback; /* YAML; null if there is no default, or if job_default gives it */
    const char *help;
    double low, high; /* of any number in the value; both 0 for any finite number */
    unsigned flags;
    size_t capacity;            /* of a list */
    const char *const *choices; /* ends in null */
    unsigned first_choice;      /* the enum value of choices[0] */
} Key;

#define POSITIVE .high = INFINITY, .flags = KEY_ABOVE_LOW

#define KEY_CHOICES(...)                                                                           \
    .choices = (const char *const[]) {                                                             \
        __VA_ARGS__, NULL                                                                          \
    }

/* The keys of one struct, under one section ("" for the top). */
typedef struct {
    const char *section;
    const Key *keys;
    size_t count;
} KeyGroup;

#define KEY_GROUP(section, keys)                                                                   \
    { section, keys, LENGTH(keys) }

/* Refuses unknown keys and bad values. `groups` ends in null, and outlives the job. */
Status job_check(Job *job, const KeyGroup *const *groups);

/* Gives the group's absent keys their defaults, and stores the values. Other fields are left. */
Status job_fill(Job *job, const KeyGroup *group, void *target);

/* Whether a KEY_SWITCH section is written as false. job_has denies such a section. */
bool job_is_off(const Job *job, const char *path);

/* One line a key, with its default and its help. */
Status job_help(Arena *arena, const KeyGroup *const *groups, char **text);
