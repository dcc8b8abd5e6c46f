#include <sys/stat.h>

#include "cli/cli.h"
#include "portfolio/stages/solve.h"
#include "runtime/shard/shard.h"

/* Replacing the input would lose its adjoints if the run were then cut short. */
static Status check_distinct(const char *input, const char *output) {
    struct stat in, out;
    if (stat(input, &in) != 0 || stat(output, &out) != 0 || in.st_dev != out.st_dev ||
        in.st_ino != out.st_ino)
        return OK;
    return FAIL(BAD_INPUT, "%s is both the input and the output; choose another output", output);
}

Status command_decode(const Arguments *arguments) {
    TRY(ON_ROOT(check_distinct(arguments->input, arguments->run.path)));
    return show_ending(arguments, solve_again(arguments->input, arguments->sets,
                                              arguments->set_count, &arguments->run));
}
