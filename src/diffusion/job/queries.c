/* The job's query states: a file, lists, or draws from the noised prior. */
#include <math.h>

#include "diffusion/job/plan.h"

/* How far from the start of a step a time may lie, in steps: it may have been rounded. */
static const double TIME_SLACK = 0.01;

static const Key keys[] = {
    {"file", KEY_FILE, .help = "a table with the columns time, x_1, x_2..."},
    {"time", KEY_DATA, .help = "or the states' times, or one for all"},
    {"x", KEY_DATA, .help = "and a row for each state"},
    {"count", KEY_COUNT, 0, .help = "or how many to draw from the noised prior (default 16)",
     .low = 1, .high = MAX_STATES},
};
const KeyGroup DIFFUSION_STATE_KEYS = KEY_GROUP("states", keys);

typedef struct {
    const DiffusionPlan *plan;
    Store *store;
    size_t count;
    double record[1 + MAX_DIMENSION]; /* time, x */
} Visit;

static Status take_record(Visit *visit) {
    const Diffusion *model = &visit->plan->model;
    double step = model->process.stop / (double)model->process.steps;
    const TimeNode *node = &model->nodes[diffusion_node_near(model, visit->record[0])];
    if (!(fabs(visit->record[0] - node->time) <= TIME_SLACK * step))
        return FAIL(BAD_INPUT,
                    "time %g is not the start of a step; these are the multiples of %g from 0 to "
                    "%g, unless you change harvest.steps",
                    visit->record[0], step, model->process.stop - step);
    size_t row = visit->count++;
    if (row == MAX_STATES) return FAIL(BAD_INPUT, "more than %d states", MAX_STATES);
    if (!visit->store || row >= visit->plan->query_states) return OK;
    TRY(store_write_rows(visit->store, "states/time", row, 1, &node->time));
    return store_write_rows(visit->store, "states/x", row, 1, visit->record + 1);
}

static Status visit_file(Visit *visit, const char *path) {
    SCRATCH(scratch);
    Labels coordinates = visit->plan->coordinates;
    const char *headings[1 + MAX_DIMENSION] = {"time"}, *other = NULL;
    TableStream *stream = NULL;
    for (size_t j = 0; j < coordinates.count; j++) headings[1 + j] = coordinates.names[j];
    TRY(table_stream_open(&scratch, path, headings, 1 + coordinates.count, &stream));
    for (size_t i = 0; i <= coordinates.count; i++)
        if (!table_stream_has(stream, i))
            return FAIL(BAD_INPUT, "%s: the header has no column '%s'", path, headings[i]);
    for (size_t i = 0; (other = table_stream_other(stream, i)); i++)
        if (other[0] == 'x' && other[1] == '_')
            return FAIL(BAD_INPUT, "%s: the column '%s' is not one of the prior's %zu coordinates",
                        path, other, coordinates.count);
    for (size_t line = 0;;) {
        TRY(table_stream_next(stream, visit->record, &line));
        if (!line) return OK;
        TRY_IN(take_record(visit), "%s:%zu", path, line);
    }
}

static Status visit_lists(Visit *visit) {
    Job *job = visit->plan->job;
    Labels coordinates = visit->plan->coordinates;
    Table times, x;
    TRY(job_raw_vector(job, "states.time", 0, &times));
    TRY(job_raw_matrix(job, "states.x", times.rows == 1 ? 1 : 0, coordinates.count, &x));
    JOB_TRY(job, "states.x",
            x.path ? table_order_columns(&x, coordinates.names, coordinates.count, "coordinate")
                   : OK);
    if (x.columns != coordinates.count || (!x.path && x.column_labels))
        return JOB_FAIL(job, "states.x", "expected a list of %zu numbers for each state",
                        coordinates.count);
    if (times.rows != 1 && times.rows != x.rows)
        return JOB_FAIL(job, "states.time", "there are %zu times for %zu states", times.rows,
                        x.rows);
    for (size_t i = 0; i < x.rows; i++) {
        visit->record[0] = times.values[i % times.rows];
        for (size_t j = 0; j < x.columns; j++) visit->record[1 + j] = x.values[i * x.columns + j];
        JOB_TRY(job, "states.time", take_record(visit));
    }
    return OK;
}

static Status visit_draws(Visit *visit) {
    const Diffusion *model = &visit->plan->model;
    size_t count = 0, d = model->dimension, steps = model->process.steps;
    TRY(job_default(visit->plan->job, "states.count", "16"));
    TRY(job_fill(visit->plan->job, &DIFFUSION_STATE_KEYS, &count));
    if (!visit->store) return visit->count = count, OK;
    for (size_t i = 0; i < count; i++) {
        RandomStream stream = {visit->plan->seed, PURPOSE_STATES, .item = (uint32_t)i};
        size_t k = (size_t)(random_uniform(stream, d) * (double)steps);
        TimeNode node = model->nodes[model->whole_nodes[size_min(k, steps - 1)]];
        size_t component = diffusion_pick_component(model->weights, model->components,
                                                    random_uniform(stream, d + 1));
        visit->record[0] = node.time;
        for (size_t j = 0; j < d; j++)
            visit->record[1 + j] = node.alpha * model->means[component * d + j] +
                                   sqrt(node.variance) * random_normal(stream, j);
        TRY(take_record(visit));
    }
    return OK;
}

Status diffusion_visit_states(const DiffusionPlan *plan, Store *store, size_t *count) {
    Job *job = plan->job;
    Visit visit = {.plan = plan, .store = store};
    const char *file = NULL;
    if (diffusion_has_network(&plan->model))
        return JOB_FAIL(job, "states",
                        "a network prior's states are in its own coordinates, so it has no "
                        "harvest; use run, without states");
    bool listed = job_has(job, "states.time") || job_has(job, "states.x");
    if (job_has(job, "states.file") + listed + job_has(job, "states.count") > 1)
        return JOB_FAIL(job, "states", "give one of file, count, and time with x");
    if (job_has(job, "states.file")) {
        TRY(job_file(job, "states.file", &file));
        JOB_TRY(job, "states.file", visit_file(&visit, file));
    } else {
        TRY(listed ? visit_lists(&visit) : visit_draws(&visit));
    }
    *count = visit.count;
    return visit.count ? OK : JOB_FAIL(job, "states", "there are no states");
}
