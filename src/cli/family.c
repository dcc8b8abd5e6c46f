#include <string.h>

#include "cli/backtest.h"
#include "cli/cli.h"
#include "runtime/shard/shard.h"

extern const Family DIFFUSION_FAMILY, PORTFOLIO_FAMILY;

const Family *const FAMILIES[] = {&DIFFUSION_FAMILY, &BACKTEST_FAMILY, &PORTFOLIO_FAMILY, NULL};

Status family_read_job(Arena *arena, const Arguments *arguments, Job **job, const Family **family) {
    size_t index = 0;
    TRY(ON_ROOT(job_read(arena, arguments->input, arguments->sets, arguments->set_count, job)));
    while (shard_is_root() && FAMILIES[index + 1] && !job_has(*job, FAMILIES[index]->section) &&
           strcmp(arguments->command, FAMILIES[index]->section) != 0)
        index++;
    TRY(shard_share(&index, sizeof(index)));
    *family = FAMILIES[index];
    return OK;
}
