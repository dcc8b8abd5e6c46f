#include <stdio.h>

#include "cli/cli.h"
#include "runtime/shard/shard.h"

static Status print_keys(void) {
    SCRATCH(arena);
    for (const Family *const *family = FAMILIES; *family; family++) {
        char *text = NULL;
        TRY(job_help(&arena, (*family)->keys, &text));
        printf("Keys of a %s job:\n%s\n", (*family)->section, text);
    }
    return OK;
}

Status command_keys(const Arguments *arguments) {
    (void)arguments;
    return ON_ROOT(print_keys());
}
