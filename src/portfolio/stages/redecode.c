/* `costate decode`: a new result from an old one's adjoints, with no simulation. */
#include <string.h>

#include "portfolio/decode/decider.h"
#include "portfolio/job/load.h"
#include "portfolio/stages/results.h"
#include "portfolio/stages/solve.h"
#include "runtime/run/outcome.h"
#include "runtime/shard/shard.h"

static const unsigned COPIED_PARTS = PART_STATE | PARTS_HARVESTED;

typedef struct {
    Problem problem;
    Store *source;
    Model model;
    Plan plan;
    StateRecord row;
    Decider decider;
} Redecoder;

static Status load(Arena *arena, const char *input, char *const *sets, size_t set_count,
                   Redecoder *redecoder, RunIdentity *identity) {
    char *resolved = NULL, *inputs = NULL;
    Job *job = NULL;
    TRY(store_open(arena, input, false, &redecoder->source));
    TRY(run_check_format(redecoder->source));
    TRY(run_check_finished(redecoder->source));
    if (!store_has(redecoder->source, "adjoints/replicates"))
        return FAIL(BAD_INPUT, "%s holds no portfolio adjoints; make them with costate harvest",
                    input);
    TRY(problem_restore(arena, redecoder->source, sets, set_count, &redecoder->problem, &job));
    TRY(job_resolved(job, &resolved));
    TRY(store_get_text(redecoder->source, arena, "", "inputs", &inputs));
    TRY(arena_format(arena, &inputs, "%s%s", inputs, job_inputs(job)));
    identity->job = resolved;
    identity->inputs = inputs;
    return OK;
}

static Status prepare(Arena *arena, Redecoder *redecoder) {
    const Problem *problem = &redecoder->problem;
    const Settings *settings = &problem->settings;
    TRY(model_create(arena, problem, &redecoder->model));
    redecoder->plan = plan_make(&redecoder->model, &settings->harvest, problem->actor.reads_wealth);
    row_lay_out(problem, &redecoder->plan, &settings->decode, &redecoder->row);
    return decider_create(arena, &redecoder->model, &redecoder->plan, &redecoder->row,
                          &settings->decode, &problem->costs, &redecoder->decider);
}

static Status lay_out(void *context, Store *store) {
    const Redecoder *redecoder = context;
    double seconds = 0;
    TRY(results_define_problem(&redecoder->problem, false, store));
    TRY(results_define_states(&redecoder->row, &redecoder->plan, COPIED_PARTS | PARTS_DECODED, "",
                              store));
    TRY(store_get_number(redecoder->source, "", "seconds", &seconds));
    return store_set_number(store, "", "seconds", seconds);
}

/* The harvest's own flags stand; those of the decision are found anew. */
static Status decode_state(void *context, FarmItem item, const double *sum, size_t *pieces,
                           double *record) {
    (void)sum, (void)pieces;
    Redecoder *redecoder = context;
    const StateRecord *row = &redecoder->row;
    memcpy(record, item.input, row->record.size * sizeof(double));
    row_blank(row, PARTS_DECODED, record);
    StateStatus status = STATE_NON_FINITE;
    if (record[row->status] != STATE_NON_FINITE)
        status = decider_choose(&redecoder->decider, record);
    if (status_has_weights(status) && record[row->status] == STATE_HEAVY_TAILS)
        status = STATE_HEAVY_TAILS;
    decider_finish(&redecoder->decider, status, true, record);
    return OK;
}

Status solve_again(const char *input, char *const *sets, size_t set_count,
                   const RunOptions *options) {
    SCRATCH(arena);
    Redecoder redecoder = {0};
    RunIdentity identity = {.command = "decode", .lay_out = lay_out, .context = &redecoder};
    Run *run = NULL;
    bool flagged = false;
    TRY(ON_ROOT(load(&arena, input, sets, set_count, &redecoder, &identity)));
    TRY(problem_share(&arena, &redecoder.problem));
    TRY(shard_agree(prepare(&arena, &redecoder)));
    size_t size = redecoder.row.record.size;
    Farm farm = {
        .input_size = size, .output_size = size, .context = &redecoder, .conclude = decode_state};
    Stream stream = {.items = redecoder.problem.settings.states, .source = redecoder.source};
    TRY(shard_agree(results_stream(&arena, &redecoder.row, COPIED_PARTS | PART_STATUS,
                                   COPIED_PARTS | PARTS_DECODED, "", &stream)));
    TRY(run_open(&arena, options, &identity, &run));
    if (run_is_finished(run)) return run_outcome(run);
    TRY(run_stream(run, "decode", &farm, &stream));
    TRY(ON_ROOT(results_close_states(run_store(run), "", true, &flagged)));
    return run_conclude(run, flagged);
}
