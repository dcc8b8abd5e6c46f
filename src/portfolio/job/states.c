/* Drawing, streaming and storing states. */
#include <string.h>

#include "portfolio/job/parts.h"
#include "portfolio/model/formulas.h"

static Status check_state(const Problem *problem, const double *record) {
    const Investor *investor = &problem->investor;
    double horizon = record[STATE_HORIZON];
    TRY(investor_check_wealth(investor, record[STATE_WEALTH]));
    if (!(horizon > 0)) return FAIL(BAD_INPUT, "horizon must be above 0, not %g", horizon);
    if (horizon <= investor->horizon) return formulas_check_state(problem, record);
    return FAIL(BAD_INPUT, "horizon %.15g is beyond the investor's, %.15g", horizon,
                investor->horizon);
}

/* A factor's column has the factor's name, or else factor_1 and so on. */
typedef struct {
    TableStream *stream;
    size_t column[MAX_STATE_SIZE];
} StateFile;

static Status open_states(Arena *arena, const char *path, const Market *market, StateFile *file) {
    const char *headings[MAX_STATE_SIZE + MAX_FACTORS] = {"wealth", "horizon"};
    size_t k = market->factors, size = state_size(market), aliases = k;
    char **numbered = NULL;
    TRY(table_number_labels(arena, "factor", k, &numbered));
    for (size_t f = 0; f < k; f++) {
        headings[STATE_FACTORS + f] = market->factor_names[f], headings[size + f] = numbered[f];
        if (strncasecmp(market->factor_names[f], "factor", 6) == 0) aliases = 0;
    }
    TRY(table_stream_open(arena, path, headings, size + aliases, &file->stream));
    for (size_t i = 0; i < size; i++) {
        bool use_alias = aliases && i >= STATE_FACTORS && !table_stream_has(file->stream, i);
        file->column[i] = use_alias ? i + k : i;
        if (!table_stream_has(file->stream, file->column[i]))
            return FAIL(BAD_INPUT, "%s: the header has no column '%s'", path, headings[i]);
    }
    const char *other = NULL;
    for (size_t i = 0; (other = table_stream_other(file->stream, i)); i++)
        if (strncasecmp(other, "factor", 6) == 0)
            return FAIL(BAD_INPUT, "%s: the column '%s' is not one of the market's %zu factors",
                        path, other, k);
    return OK;
}

static Status visit_file(const char *path, const Problem *problem, StateVisitor *visit,
                         void *context) {
    SCRATCH(scratch);
    StateFile file;
    double values[MAX_STATE_SIZE + MAX_FACTORS], record[MAX_STATE_SIZE] = {0};
    TRY(open_states(&scratch, path, &problem->market, &file));
    for (size_t line = 0;;) {
        TRY(table_stream_next(file.stream, values, &line));
        if (!line) return OK;
        for (size_t i = 0; i < state_size(&problem->market); i++)
            record[i] = values[file.column[i]];
        TRY_IN(check_state(problem, record), "%s:%zu", path, line);
        TRY(visit(context, record));
    }
}

Status states_visit(const StateSource *source, const Problem *problem, StateVisitor *visit,
                    void *context) {
    if (source->file) return visit_file(source->file, problem, visit, context);
    RandomStream stream = {.seed = problem->settings.seed, .purpose = PURPOSE_STATES};
    double record[MAX_STATE_SIZE] = {0};
    for (size_t i = 0; i < problem->settings.states; i++) {
        states_draw(stream, i, &source->drawn, record);
        if (source->above_floor) formulas_add_floor(problem, record);
        if (i == 0 && source->today) problem_today(problem, record);
        TRY(visit(context, record));
    }
    return OK;
}

enum { BLOCK = 4096 };

typedef struct {
    Store *store;
    size_t factor_count, expected, written, held;
    double wealth[BLOCK], horizon[BLOCK], factors[BLOCK * MAX_FACTORS];
} StateWriter;

static Status write_block(StateWriter *writer) {
    size_t first = writer->written, rows = writer->held;
    writer->written += rows, writer->held = 0;
    if (writer->written > writer->expected) return OK; /* states_write reports it */
    TRY(store_write_rows(writer->store, "states/wealth", first, rows, writer->wealth));
    TRY(store_write_rows(writer->store, "states/horizon", first, rows, writer->horizon));
    return store_write_rows(writer->store, "states/factors", first, rows, writer->factors);
}

static Status hold_state(void *context, const double *record) {
    StateWriter *writer = context;
    size_t row = writer->held++, k = writer->factor_count;
    writer->wealth[row] = record[STATE_WEALTH], writer->horizon[row] = record[STATE_HORIZON];
    memcpy(writer->factors + row * k, record + STATE_FACTORS, k * sizeof(double));
    return writer->held == BLOCK ? write_block(writer) : OK;
}

Status states_write(const StateSource *source, const Problem *problem, Store *store) {
    SCRATCH(scratch);
    StateWriter *writer = NULL;
    TRY(NEW(&scratch, writer, 1));
    writer->store = store;
    writer->factor_count = problem->market.factors, writer->expected = problem->settings.states;
    TRY(store_define(store, "states/wealth", STORE_FLOAT64, "state"));
    TRY(store_define(store, "states/horizon", STORE_FLOAT64, "state"));
    TRY(store_define(store, "states/factors", STORE_FLOAT64, "state,factor"));
    TRY(states_visit(source, problem, hold_state, writer));
    TRY(write_block(writer));
    if (writer->written == writer->expected) return OK;
    return FAIL(BAD_INPUT, "%s changed while it was being read; run the job again", source->file);
}
