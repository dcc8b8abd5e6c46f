/* The stage of `costate decode`: decisions from an old result's adjoints, with no simulation. */
#include <string.h>

#include "portfolio/decode/decider.h"
#include "portfolio/stages/parts.h"
#include "runtime/shard/shard.h"

static const unsigned COPIED_PARTS = PART_STATE | PARTS_HARVESTED;

static bool wanted(const Session *session) {
    const Solver *solver = session->context;
    return solver->restored;
}

static Status lay_out(Session *session) {
    double seconds = 0;
    TRY(results_define_states(session, COPIED_PARTS | PARTS_DECODED, ""));
    TRY(store_get_number(session->source, "", "seconds", &seconds));
    return store_set_number(session->store, "", "seconds", seconds);
}

/* The harvest's own flags stand; those of the decision are found anew. */
static Status decode_state(void *context, FarmItem item, const double *sum, size_t *pieces,
                           double *record) {
    (void)sum, (void)pieces;
    Decider *decider = context;
    const StateRecord *row = decider->row;
    memcpy(record, item.input, row->record.size * sizeof(double));
    row_blank(row, PARTS_DECODED, record);
    StateStatus status = STATE_NON_FINITE;
    if (record[row->status] != STATE_NON_FINITE) status = decider_choose(decider, record);
    if (status_has_weights(status) && record[row->status] == STATE_HEAVY_TAILS)
        status = STATE_HEAVY_TAILS;
    decider_finish(decider, status, true, record);
    return OK;
}

static Status run(Session *session) {
    SCRATCH(scratch);
    const Solver *solver = session->context;
    const Problem *problem = &solver->problem;
    Decider decider = {0};
    StateRecord row;
    Plan plan = results_lay_out(solver, "", &row);
    TRY(shard_agree(decider_create(&scratch, &solver->model, &plan, &row, &problem->settings.decode,
                                   &problem->costs, &decider)));
    size_t size = row.record.size;
    Farm farm = {
        .input_size = size, .output_size = size, .context = &decider, .conclude = decode_state};
    Stream stream = {.items = problem->settings.states, .source = session->source};
    TRY(shard_agree(results_stream(&scratch, &row, COPIED_PARTS | PART_STATUS,
                                   COPIED_PARTS | PARTS_DECODED, "", &stream)));
    TRY(run_stream(session->run, "decode", &farm, &stream));
    return ON_ROOT(results_close_states(session, "", true));
}

const Stage DECODE_STAGE = {.wanted = wanted, .lay_out = lay_out, .run = run};
