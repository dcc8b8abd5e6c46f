/* The section diffusion.prior: a mixture, a table to learn from, or a network's file. */
#include <math.h>

#include "diffusion/job/plan.h"
#include "history/calibrate.h"
#include "portfolio/job/load.h"
#include "runtime/net_keys.h"

enum { LEAST_ROWS = 40, ROWS_A_COLUMN = 3, LEAST_HELD_ROWS = 5 };
enum { UPDATES_A_ROW = 4, LEAST_UPDATES = 4000, MOST_UPDATES = 20000 };

/* A base of this many axes in all costs about as much as the usual network. */
enum { USUAL_COMPONENTS = 8, USUAL_AXES = 256 };

static const Key prior_keys[] = {
    {"means", KEY_DATA, .help = "of a mixture: a row for each component"},
    {"weights", KEY_DATA, .help = "of the components (default equal)"},
    {"std", KEY_NUMBER, offsetof(Diffusion, std), .help = "of every component; 0 for point masses",
     .high = INFINITY},
    {"data", KEY_DATA, .help = "or a table to learn from (default the returns of market.history)"},
    {"columns", KEY_NAMES, .help = "of that table, to keep (default all)", .capacity = MAX_COLUMNS},
    {"file", KEY_FILE, .help = "or the network in this result, or from import_prior"},
};
const KeyGroup DIFFUSION_PRIOR_KEYS = KEY_GROUP("diffusion.prior", prior_keys);

#define AT(field) offsetof(DenoisingSettings, field)

static const Key denoising_keys[] = {
    {"seed", KEY_SEED, AT(seed), .help = "of the holdout and of training (default the job's)"},
    {"components", KEY_COUNT, AT(components),
     .help = "most Gaussians under the network (default 8; fewer above 32 columns)", .low = 1,
     .high = MAX_BASE_COMPONENTS},
    {"updates", KEY_COUNT, AT(updates), .help = "of Adam (default 4 a row, from 4000 to 20000)",
     .low = 1, .high = MAX_EPOCHS},
    {"batch", KEY_COUNT, AT(batch), "256", "rows an update, a multiple of 128", .low = MAX_LANES,
     .high = 1 << 16},
    NETWORK_KEYS(AT),
    {"holdout", KEY_NUMBER, AT(holdout), "0.15", "share of the rows that only judge the fit",
     .high = 0.5, .flags = KEY_ABOVE_LOW},
};
const KeyGroup DIFFUSION_DENOISING_KEYS = KEY_GROUP("diffusion.prior.train", denoising_keys);

Status diffusion_label(Arena *arena, char **given, size_t count, const char *prefix,
                       const char *noun, Labels *labels) {
    char **names = given;
    if (!given) TRY(table_number_labels(arena, prefix, count, &names));
    *labels = (Labels){names, count, noun};
    return OK;
}

static Status load_weights(Arena *arena, Job *job, Labels components, Diffusion *model) {
    static const char *const path = "diffusion.prior.weights";
    double total = 0;
    TRY(NEW(arena, model->weights, components.count));
    for (size_t i = 0; i < components.count; i++) model->weights[i] = 1;
    if (job_has(job, path)) TRY(job_vector(job, path, components, 0, model->weights));
    for (size_t i = 0; i < components.count; i++) {
        if (model->weights[i] < 0)
            return JOB_FAIL(job, path, "weight %zu is %g, and none may be negative", i + 1,
                            model->weights[i]);
        total += model->weights[i];
    }
    if (!isnormal(total)) return JOB_FAIL(job, path, "the weights sum to %g", total);
    for (size_t i = 0; i < components.count; i++) model->weights[i] /= total;
    return OK;
}

static Status load_mixture(Arena *arena, DiffusionPlan *plan) {
    static const char *const path = "diffusion.prior.means";
    Diffusion *model = &plan->model;
    Labels components;
    Table means;
    if (!job_has(plan->job, "diffusion.prior.std"))
        return JOB_FAIL(plan->job, "diffusion.prior.std",
                        "this key is required: of every component; 0 for point masses");
    TRY(job_fill(plan->job, &DIFFUSION_PRIOR_KEYS, model));
    TRY(job_raw_matrix(plan->job, path, 0, 0, &means));
    if (!means.rows || !means.columns || means.rows > MAX_COMPONENTS ||
        means.columns > MAX_DIMENSION)
        return JOB_FAIL(plan->job, path,
                        "expected 1 to %d rows, one a component, of 1 to %d coordinates; this is "
                        "%zu x %zu",
                        MAX_COMPONENTS, MAX_DIMENSION, means.rows, means.columns);
    size_t most_steps = MAX_PATH_VALUES / (means.rows + means.columns);
    if (model->process.steps > most_steps)
        return JOB_FAIL(plan->job, "harvest.steps", "a prior of this size allows %zu steps at most",
                        most_steps);
    model->components = means.rows;
    model->dimension = model->columns = means.columns;
    model->means = means.values;
    TRY(diffusion_label(arena, means.row_labels, means.rows, "component", "component",
                        &components));
    TRY(diffusion_label(arena, means.column_labels, means.columns, "x", "coordinate",
                        &plan->coordinates));
    return load_weights(arena, plan->job, components, model);
}

/* The returns that a portfolio job would be calibrated on. */
static Status read_returns(Arena *arena, Job *job, Table *table) {
    HistorySettings settings = {0};
    Calibrator calibrator = {.settings = &settings};
    Window window;
    TRY(history_read_settings(job, &settings));
    if (settings.mean_shrinkage > 0)
        return JOB_FAIL(job, "market.history.mean_shrinkage",
                        "a prior is learned from the returns as they are; remove this key");
    JOB_TRY(job, "market.history", calibrator_open_window(arena, &calibrator, &window));
    *table = (Table){.rows = window.end - window.first,
                     .columns = calibrator.history.assets,
                     .values = calibrator.returns + window.first * calibrator.history.assets,
                     .column_labels = calibrator.history.names};
    return OK;
}

static Status keep_columns(Arena *arena, Job *job, Table *table) {
    static const char *const path = "diffusion.prior.columns";
    char **names = NULL;
    size_t count = 0, *place = NULL;
    double *values = NULL;
    TRY(job_names(job, path, &names, &count));
    if (!count) return OK;
    TRY(NEW(arena, place, count));
    TRY(NEW(arena, values, table->rows * count));
    JOB_TRY(job, path,
            table_match_labels(table->column_labels, table->columns, names, count, "column",
                               TABLE_ALLOW_EXTRA, place));
    for (size_t i = 0; i < table->rows; i++)
        for (size_t j = 0; j < count; j++)
            values[i * count + j] = table->values[i * table->columns + place[j]];
    *table =
        (Table){.rows = table->rows, .columns = count, .values = values, .column_labels = names};
    return OK;
}

static Status load_table(Arena *arena, DiffusionPlan *plan, const char *source) {
    Job *job = plan->job;
    Table table;
    TRY(job_has(job, "market.history") ? read_returns(arena, job, &table)
                                       : job_raw_matrix(job, source, 0, 0, &table));
    Labels *names = &plan->coordinates;
    TRY(diffusion_label(arena, table.column_labels, table.columns, "x", "column", names));
    table.column_labels = (char **)names->names;
    TRY(keep_columns(arena, job, &table));
    *names = (Labels){table.column_labels, table.columns, "column"};
    if (!table.columns || table.columns > MAX_COLUMNS)
        return JOB_FAIL(job, source,
                        "a learned prior has 1 to %d columns, and this table has %zu; choose some "
                        "with diffusion.prior.columns",
                        MAX_COLUMNS, table.columns);
    size_t least = size_max(LEAST_ROWS, ROWS_A_COLUMN * table.columns);
    if (table.rows < least)
        return JOB_FAIL(job, source,
                        "%zu rows are too few to learn %zu columns from; at least %zu are needed",
                        table.rows, table.columns, least);
    plan->table =
        (TrainingSet){.rows = table.rows, .columns = table.columns, .values = table.values};
    return OK;
}

/* The network's parameters stay zero, which is the Gaussian, until its stage runs. */
static Status plan_learning(Arena *arena, DiffusionPlan *plan, const char *source) {
    Job *job = plan->job;
    TrainingSet *set = &plan->table;
    DenoisingSettings *train = &plan->denoising;
    NetworkPrior *prior = &plan->model.network;
    size_t updates = size_min(size_max(UPDATES_A_ROW * set->rows, LEAST_UPDATES), MOST_UPDATES);
    TRY(job_default(job, "diffusion.prior.train.seed", "%ju", (uintmax_t)plan->seed));
    TRY(job_default(job, "diffusion.prior.train.updates", "%zu", updates));
    TRY(job_default(job, "diffusion.prior.train.components", "%zu",
                    size_min(USUAL_COMPONENTS, USUAL_AXES / set->columns)));
    TRY(job_fill(job, &DIFFUSION_DENOISING_KEYS, train));
    if (train->batch % MAX_LANES)
        return JOB_FAIL(job, "diffusion.prior.train.batch", "must be a multiple of %d, such as %zu",
                        MAX_LANES, divide_up(train->batch, MAX_LANES) * MAX_LANES);
    set->held_rows = size_max(LEAST_HELD_ROWS, (size_t)(train->holdout * (double)set->rows));
    JOB_TRY(job, source,
            chart_fit(arena, train->seed, plan->coordinates.names, set, &prior->chart));
    prior->net =
        timed_net_shape(set->dimension, train->hidden, train->hidden_layers, train->activation);
    plan->model.process.kind = PROCESS_COSINE;
    plan->fit.rows = (double)set->rows;
    plan->fit.held_rows = (double)set->held_rows;
    plan->fit.components = NAN;
    plan->fit.losses = (DenoisingFit){NAN, NAN, NAN, NAN};
    TRY(base_create(arena, train->components, set->dimension, &prior->base));
    TRY(NEW(arena, plan->fit.tails, set->columns + 1));
    return NEW(arena, prior->net.parameters, net_size(&prior->net));
}

/* A network corrects one standard normal. */
static Status set_standard_normal(Arena *arena, DiffusionPlan *plan) {
    Diffusion *model = &plan->model;
    model->dimension = net_outputs(&model->network.net);
    model->columns = plan->coordinates.count;
    model->components = 1;
    model->std = 1;
    TRY(NEW(arena, model->means, model->dimension));
    TRY(NEW(arena, model->weights, 1));
    model->weights[0] = 1;
    return OK;
}

enum { FROM_MEANS, FROM_FILE, FROM_DATA, FROM_HISTORY, PRIOR_SOURCES };

static const char *const SOURCES[] = {"diffusion.prior.means", "diffusion.prior.file",
                                      "diffusion.prior.data", "market.history"};

static Status choose_source(Job *job, size_t *source) {
    static const struct {
        const char *path;
        bool of_table; /* else of a mixture */
    } others[] = {
        {"diffusion.prior.weights", false},
        {"diffusion.prior.std", false},
        {"diffusion.prior.columns", true},
        {"diffusion.prior.train", true},
    };
    size_t given = 0;
    for (size_t i = 0; i < PRIOR_SOURCES; i++)
        if (job_has(job, SOURCES[i])) {
            *source = i;
            given++;
        }
    if (given != 1)
        return JOB_FAIL(job, "diffusion.prior",
                        "give one of means (a mixture), data (a table to learn from), file (a "
                        "network) and market.history (returns to learn from)");
    for (size_t i = 0; i < LENGTH(others); i++)
        if (job_has(job, others[i].path) &&
            !(others[i].of_table ? *source >= FROM_DATA : *source == FROM_MEANS))
            return JOB_FAIL(job, others[i].path, "this is for %s, and the prior is from %s",
                            others[i].of_table ? "a table to learn from" : "a mixture",
                            SOURCES[*source]);
    return OK;
}

Status diffusion_load_prior(Arena *arena, DiffusionPlan *plan) {
    Job *job = plan->job;
    size_t source = FROM_MEANS;
    TRY(choose_source(job, &source));
    if (source == FROM_MEANS) return load_mixture(arena, plan);
    if (source == FROM_FILE) {
        const char *file = NULL;
        TRY(job_file(job, SOURCES[source], &file));
        JOB_TRY(job, SOURCES[source], prior_file_read(arena, file, plan));
    } else {
        TRY(load_table(arena, plan, SOURCES[source]));
        TRY(plan_learning(arena, plan, SOURCES[source]));
    }
    return set_standard_normal(arena, plan);
}
