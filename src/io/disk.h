/* The wording of failed system calls on files. */
#pragma once

#include "core/error.h"

/* What to add to the message for this errno; may be empty. */
const char *disk_remedy(int number);

/* "cannot ACTION PATH: ...". BAD_INPUT if the path is at fault, else FAILED. */
Status disk_failure(const char *action, const char *path, int number);
