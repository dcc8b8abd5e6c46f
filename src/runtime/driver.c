#include "runtime/driver.h"

#include <stdlib.h>

#include "core/blas_space.h"
#include "runtime/shard/shard.h"

static size_t count_stages(const Family *family) {
    size_t count = 0;
    while (family->stages[count]) count++;
    return count;
}

static Status call(SessionHook *hook, Session *session) {
    return hook ? hook(session) : OK;
}

/* Stage number `index`, whose settings become the session's; null past the last. */
static const Stage *enter(Session *session, size_t index) {
    session->settings = session->stage_settings[index];
    return session->family->stages[index];
}

static bool is_wanted(const Stage *stage, const Session *session) {
    if (session->policy_only && !stage->makes_policy) return false;
    return !stage->wanted || stage->wanted(session);
}

static bool is_stored(const Stage *stage, const Session *session) {
    return !stage->group || store_has(session->store, stage->group);
}

/* Calls one hook, named by its offset in Stage, of every stage that passes the filter, if any. */
static Status call_each(Session *session, size_t hook,
                        bool (*filter)(const Stage *, const Session *)) {
    const Stage *stage = NULL;
    for (size_t i = 0; (stage = enter(session, i)); i++)
        if (!filter || filter(stage, session))
            TRY(call(*(SessionHook *const *)((const char *)stage + hook), session));
    return OK;
}

Status driver_keys(Arena *arena, const Family *family, const KeyGroup *const **keys) {
    const KeyGroup **all = NULL;
    size_t count = 0;
    while (family->keys[count]) count++;
    TRY(NEW(arena, all, count + count_stages(family) + 1));
    for (size_t i = 0; i < count; i++) all[i] = family->keys[i];
    for (const Stage *const *stage = family->stages; *stage; stage++)
        if ((*stage)->keys) all[count++] = (*stage)->keys;
    *keys = all;
    return OK;
}

static Status allocate(Session *session) {
    const Family *family = session->family;
    TRY(blas_space_reserve());
    TRY(NEW(session->arena, session->stage_settings, count_stages(family) + 1));
    for (size_t i = 0; family->stages[i]; i++) {
        session->stage_settings[i] =
            arena_allocate(session->arena, 1, family->stages[i]->settings_size);
        if (!session->stage_settings[i]) return FAILED;
    }
    session->context = arena_allocate(session->arena, 1, family->context_size);
    return session->context ? driver_keys(session->arena, family, &session->keys) : FAILED;
}

Status driver_load(Session *session) {
    TRY(allocate(session));
    if (!session->source) TRY(job_check(session->job, session->keys));
    TRY(session->source ? session->family->restore(session) : session->family->load(session));
    return call_each(session, offsetof(Stage, load), NULL);
}

static Status lay_out(void *context, Store *store) {
    Session *session = context;
    session->store = store;
    return call_each(session, offsetof(Stage, lay_out), is_wanted);
}

static Status protect_inputs(const Session *session, const char *output) {
    if (session->source) TRY(run_protect(output, store_path(session->source), "the input"));
    for (const JobFile *file = job_files(session->job); file; file = file->next) {
        char *role = "the job";
        if (*file->key) TRY(arena_format(session->arena, &role, "the input %s", file->key));
        TRY(run_protect(output, file->name, role));
    }
    return OK;
}

/* A result made from another inherits its inputs. */
static Status load_and_identify(Session *session, const char *output, RunIdentity *identity) {
    char *resolved = NULL, *unplaced = NULL, *inputs = "";
    TRY(driver_load(session));
    if (output) TRY(protect_inputs(session, output));
    TRY(job_resolved(session->job, &resolved));
    TRY(job_resolved_with(session->job, RUN_ANY_FILE, &unplaced));
    if (session->source)
        TRY(store_get_text(session->source, session->arena, "", "inputs", &inputs));
    TRY(arena_format(session->arena, &inputs, "%s%s", inputs, job_inputs(session->job)));
    *identity = (RunIdentity){.command = session->command,
                              .job = resolved,
                              .unplaced_job = unplaced,
                              .inputs = inputs,
                              .lay_out = lay_out,
                              .context = session};
    return OK;
}

static Status share(Session *session) {
    const Stage *stage = NULL;
    for (size_t i = 0; (stage = enter(session, i)); i++)
        if (stage->settings_size) TRY(shard_share(session->settings, stage->settings_size));
    return session->family->share(session);
}

static Status run_stages(Session *session) {
    const Stage *stage = NULL;
    for (size_t i = 0; (stage = enter(session, i)); i++) {
        if (!is_wanted(stage, session)) continue;
        TRY(call(stage->run, session));
        if (!session->policy_only) TRY(ON_ROOT(call(stage->write, session)));
    }
    return OK;
}

Status driver_run(Session *session, const RunOptions *options) {
    RunIdentity identity = {0};
    TRY(shard_agree(shard_is_root() ? load_and_identify(session, options->path, &identity)
                                    : allocate(session)));
    TRY(share(session));
    TRY(shard_agree(call(session->family->prepare, session)));
    TRY(run_open(session->arena, options, &identity, &session->run));
    session->store = run_store(session->run);
    if (!run_is_finished(session->run)) TRY(run_stages(session));
    Status verdict = ON_ROOT(call_each(session, offsetof(Stage, judge), is_stored));
    session->has_reason = verdict == FLAGGED;
    if (verdict != OK && !session->has_reason) return verdict;
    TRY(run_finish(session->run, session->flagged ? FLAGGED : verdict));
    return run_outcome(session->run);
}

Status driver_make_policy(Session *session) {
    SCRATCH(scratch);
    session->policy_only = true;
    TRY(call(session->family->prepare, session));
    TRY(run_open(&scratch, &(RunOptions){0}, NULL, &session->run));
    return run_stages(session);
}

Status driver_estimate(Session *session) {
    TRY(call(session->family->prepare, session));
    return call_each(session, offsetof(Stage, estimate), is_wanted);
}

Status driver_summarise(Arena *arena, const Family *family, Store *store, bool verbose,
                        char **text) {
    size_t length = 0;
    Session session = {.arena = arena,
                       .family = family,
                       .command = "show",
                       .source = store,
                       .store = store,
                       .verbose = verbose,
                       .summary = open_memstream(text, &length)};
    if (!session.summary) return FAIL(FAILED, "out of memory");
    Status status = family->restore ? driver_load(&session) : allocate(&session);
    if (status == OK) status = call_each(&session, offsetof(Stage, summarise), is_stored);
    if (status == OK && verbose) status = call_each(&session, offsetof(Stage, detail), is_stored);
    bool lost = ferror(session.summary);
    if (fclose(session.summary) != 0 || lost) status = FAIL(FAILED, "out of memory");
    TRY(arena_defer(arena, free, *text));
    return status;
}
