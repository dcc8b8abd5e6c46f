#include "cli/members.h"

#include <errno.h>
#include <sys/stat.h>

#include "io/disk.h"

static const Key sweep_keys[] = {
    {SWEEP_KEY, KEY_SWEEP, .help = "keys, each with a list of values; -o then names a folder"}};
const KeyGroup SWEEP_KEYS = KEY_GROUP("", sweep_keys);

static Status check_with_sweep(Arena *arena, const Members *members) {
    const KeyGroup *const *keys = NULL;
    const KeyGroup **all = NULL;
    size_t count = 0;
    TRY(driver_keys(arena, members->family, &keys));
    while (keys[count]) count++;
    TRY(NEW(arena, all, count + 2));
    for (size_t i = 0; i < count; i++) all[i] = keys[i];
    all[count] = &SWEEP_KEYS;
    return job_check(members->job, all);
}

/* Puts the member's number and values before the current message. */
static void blame_member(const Members *members, size_t index) {
    const JobSweep *sweep = &members->sweep;
    char values[NAME_CAPACITY] = "";
    for (const JobAxis *axis = sweep->axes; axis < sweep->axes + sweep->axis_count; axis++)
        name_format(values, "%s%s%s=%.40s", NAME("%s", values), *values ? ", " : "", axis->path,
                    job_axis_label(axis, index));
    error_prefix("member %zu (%s)", index, values);
}

static Status load_member(const Members *members, const char *command, size_t index,
                          CostEstimate *cost) {
    SCRATCH(arena);
    Session session = {.arena = &arena, .family = members->family, .command = command};
    TRY(job_member(&arena, members->job, &members->sweep, index, &session.job));
    TRY(driver_load(&session));
    if (!cost) return OK;
    TRY(driver_estimate(&session));
    cost_append(cost, &session.cost);
    return OK;
}

Status members_load(Arena *arena, const char *command, Members *members, CostEstimate *cost) {
    TRY(check_with_sweep(arena, members));
    TRY(job_sweep(members->job, SWEEP_KEY, MOST_MEMBERS, &members->sweep));
    if (!members->sweep.axis_count)
        return JOB_FAIL(members->job, SWEEP_KEY, "expected keys, each with a list");
    for (size_t index = 0; index < members->sweep.variants; index++) {
        Status status = load_member(members, command, index, cost);
        if (status != OK) return blame_member(members, index), status;
    }
    return NEW(arena, members->endings, members->sweep.variants);
}

/* No member may replace a file that another reads, and no table that of a larger sweep. */
static Status open_folder(const Members *members, bool force) {
    struct stat facts;
    if (mkdir(members->folder, 0777) != 0 && errno != EEXIST)
        return disk_failure("make the folder", members->folder, errno);
    if (stat(members->folder, &facts) != 0 || !S_ISDIR(facts.st_mode))
        return FAIL(BAD_INPUT, "%s is a file, but a sweep's output is a folder", members->folder);
    for (size_t index = 0; index < members->sweep.variants; index++) {
        SCRATCH(scratch);
        char *path = NULL;
        TRY(member_path(&scratch, members, index, &path));
        if (stat(path, &facts) != 0) continue;
        for (const JobFile *file = job_files(members->job); file; file = file->next)
            TRY(run_protect(path, file->name, "an input"));
    }
    SCRATCH(scratch);
    char *beyond = NULL;
    TRY(member_path(&scratch, members, members->sweep.variants, &beyond));
    if (!force && stat(beyond, &facts) == 0)
        return FAIL(BAD_INPUT,
                    "%s is of a larger sweep. Use --force to replace that sweep's table, or choose "
                    "another folder",
                    beyond);
    return table_check_path(members, force);
}

static Status run_member(const Arguments *arguments, const Members *members, size_t index) {
    SCRATCH(arena);
    Session session = {.arena = &arena, .family = members->family, .command = arguments->command};
    RunOptions options = arguments->run;
    char *path = NULL;
    TRY(shard_agree(member_path(&arena, members, index, &path)));
    TRY(ON_ROOT(job_member(&arena, members->job, &members->sweep, index, &session.job)));
    options.path = path;
    progress_label(NAME("run %zu of %zu, ", index + 1, members->sweep.variants));
    return driver_run(&session, &options);
}

static Status note_ending(Arena *arena, Members *members, size_t index, Status status) {
    MemberEnding *ending = &members->endings[index];
    *ending = (MemberEnding){.status = status, .begun = true};
    if (status == BAD_INPUT) return blame_member(members, index), BAD_INPUT;
    return status == FAILED ? arena_format(arena, &ending->message, "%s", error_message()) : OK;
}

/* A member that fails leaves the others to run. One that is refused, as beside another sweep's
 * result, ends the sweep and leaves the old table. */
Status members_run(Arena *arena, const Arguments *arguments, Members *members) {
    size_t failed = 0, flagged = 0, done = 0;
    members->folder = arguments->run.path;
    TRY(ON_ROOT(members_load(arena, arguments->command, members, NULL)));
    TRY(ON_ROOT(open_folder(members, arguments->run.force)));
    TRY(shard_share(&members->sweep.variants, sizeof(size_t)));
    size_t count = members->sweep.variants;
    for (; done < count; done++) {
        Status status = run_member(arguments, members, done);
        TRY(ON_ROOT(note_ending(arena, members, done, status)));
        if (status == STOPPED) break;
        failed += status == FAILED;
        flagged += status == FLAGGED;
    }
    progress_clear();
    TRY(ON_ROOT(table_write(members, !arguments->quiet)));
    if (done < count)
        return FAIL(STOPPED,
                    "stopped after %zu of %zu members, with the work so far saved. Run the same "
                    "command again%s to finish %s",
                    done, count, arguments->run.force ? ", without --force," : "", members->folder);
    if (failed)
        return FAIL(FAILED, "%zu of %zu members failed; %s/table.csv says why", failed, count,
                    members->folder);
    if (flagged && shard_is_root())
        fprintf(stderr,
                "costate: %zu of %zu members are flagged; `costate show %s/N.h5` says why\n",
                flagged, count, members->folder);
    return flagged ? FLAGGED : OK;
}
