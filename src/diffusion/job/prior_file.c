/* A network prior in an HDF5 file. */
#include <math.h>
#include <string.h>

#include "diffusion/job/plan.h"
#include "io/net_file.h"

static const char *const PROCESSES[] = {PROCESS_NAMES}, *const PREDICTIONS[] = {PREDICTION_NAMES};

#define AT(field) offsetof(DiffusionPlan, fit.field)

static const struct {
    const char *name;
    size_t offset;
} FIGURES[] = {
    {"rows", AT(rows)},
    {"held_out_rows", AT(held_rows)},
    {"components", AT(components)},
    {"updates", AT(losses.updates)},
    {"loss", AT(losses.loss)},
    {"gaussian_loss", AT(losses.gaussian_loss)},
    {"gain_se", AT(losses.gain_se)},
};

static size_t count_tails(const DiffusionPlan *plan) {
    return (plan->coordinates.count + 1) * TAIL_SOURCES * TAIL_STATISTICS;
}

static Status write_figures(const DiffusionPlan *plan, Store *store) {
    for (size_t i = 0; i < LENGTH(FIGURES); i++)
        TRY(store_set_number(store, "prior", FIGURES[i].name,
                             *(const double *)((const char *)plan + FIGURES[i].offset)));
    return OK;
}

static Status define_base(const GaussianBase *base, Store *store) {
    TRY(store_axis(store, "gaussian", base->room, NULL));
    TRY(store_axis(store, "latent_2", base->dimension, NULL));
    TRY(store_define(store, "prior/weights", STORE_FLOAT64, "gaussian"));
    TRY(store_define(store, "prior/means", STORE_FLOAT64, "gaussian,latent"));
    return store_define(store, "prior/covariances", STORE_FLOAT64, "gaussian,latent,latent_2");
}

static Status write_base(const GaussianBase *base, Store *store) {
    size_t d = base->dimension;
    TRY(store_write(store, "prior/weights", base->room, base->weights));
    TRY(store_write(store, "prior/means", base->room * d, base->means));
    return store_write(store, "prior/covariances", base->room * d * d, base->covariances);
}

Status prior_file_write(const DiffusionPlan *plan, Store *store) {
    TRY(net_write(store, "prior", &plan->model.network.net));
    if (plan->model.network.base.room) TRY(write_base(&plan->model.network.base, store));
    if (!plan->fit.tails) return OK;
    TRY(store_write(store, "prior/tails", count_tails(plan), plan->fit.tails[0][0]));
    return write_figures(plan, store);
}

static Status define_fit(const DiffusionPlan *plan, Store *store) {
    static char *const sources[] = {TAIL_SOURCE_NAMES};
    static char *const statistics[] = {TAIL_STATISTIC_NAMES};
    size_t columns = plan->coordinates.count;
    char *series[MAX_COLUMNS + 1];
    for (size_t j = 0; j < columns; j++) series[j] = plan->coordinates.names[j];
    series[columns] = "(average)";
    TRY(store_axis(store, "series", columns + 1, series));
    TRY(store_axis(store, "source", TAIL_SOURCES, sources));
    TRY(store_axis(store, "statistic", TAIL_STATISTICS, statistics));
    TRY(store_define(store, "prior/tails", STORE_FLOAT64, "series,source,statistic"));
    return write_figures(plan, store);
}

Status prior_file_define(const DiffusionPlan *plan, Store *store) {
    const Diffusion *model = &plan->model;
    const NetworkPrior *prior = &model->network;
    TRY(net_define(store, "prior", &prior->net));
    TRY(store_axis(store, "chart_row", model->columns + 1, NULL));
    TRY(store_axis(store, "latent", model->dimension, NULL));
    TRY(store_put(store, "prior/matrix", "chart_row,latent", prior->chart.matrix));
    TRY(store_put(store, "prior/offset", "latent", prior->chart.offset));
    TRY(store_put(store, "prior/centre", "coordinate", prior->chart.centre));
    TRY(store_set_integer(store, "prior", "format_version", RESULT_FORMAT));
    TRY(store_set_text(store, "prior", "process", PROCESSES[model->process.kind]));
    TRY(store_set_text(store, "prior", "predicts", PREDICTIONS[prior->predicts]));
    if (model->process.kind == PROCESS_VP) {
        TRY(store_set_number(store, "prior", "b0", model->process.b0));
        TRY(store_set_number(store, "prior", "b1", model->process.b1));
    }
    if (prior->base.room) TRY(define_base(&prior->base, store));
    if (plan->fit.tails) TRY(define_fit(plan, store));
    return plan->table.rows ? OK : prior_file_write(plan, store);
}

static Status read_choice(Store *store, const char *key, const char *const *names, size_t count,
                          size_t *choice) {
    SCRATCH(scratch);
    char *text = NULL;
    TRY(store_get_text(store, &scratch, "prior", key, &text));
    for (*choice = 0; *choice < count; ++*choice)
        if (strcmp(text, names[*choice]) == 0) return OK;
    return FAIL(BAD_INPUT, "%s: /prior has the unknown %s '%.40s'", store_path(store), key, text);
}

static Status read_process(Store *store, Diffusion *model) {
    Process *process = &model->process;
    size_t kind = 0, predicts = 0;
    TRY(read_choice(store, "process", PROCESSES, LENGTH(PROCESSES), &kind));
    TRY(read_choice(store, "predicts", PREDICTIONS, LENGTH(PREDICTIONS), &predicts));
    process->kind = (ProcessKind)kind;
    model->network.predicts = (Prediction)predicts;
    if (kind == PROCESS_OU || kind == PROCESS_BROWNIAN ||
        (predicts == PREDICTS_VELOCITY && kind != PROCESS_FLOW))
        return FAIL(BAD_INPUT,
                    "%s: a network prior needs the cosine, vp or flow process, and the last if it "
                    "predicts a velocity",
                    store_path(store));
    if (kind != PROCESS_VP) return OK;
    TRY(store_get_number(store, "prior", "b0", &process->b0));
    TRY(store_get_number(store, "prior", "b1", &process->b1));
    if (process->b0 >= 0 && process->b1 > 0 && isfinite(process->b0 + process->b1)) return OK;
    return FAIL(BAD_INPUT, "%s: the rates b0 and b1 of /prior must be positive", store_path(store));
}

static Status read_finite(Store *store, const char *name, size_t count, double *values) {
    TRY(store_read(store, name, count, values));
    for (size_t i = 0; i < count; i++)
        if (!isfinite(values[i]))
            return FAIL(BAD_INPUT, "%s: /%s is not finite", store_path(store), name);
    return OK;
}

static Status read_chart(Arena *arena, Store *store, DiffusionPlan *plan) {
    NetworkPrior *prior = &plan->model.network;
    Shape shape;
    char **names = NULL;
    TRY(store_shape(store, "prior/centre", &shape));
    size_t columns = shape.count, d = net_outputs(&prior->net);
    if (!columns || columns > MAX_COLUMNS || d < columns || d > columns + 1 ||
        prior->net.width[0] != d + TIME_FEATURES)
        return FAIL(BAD_INPUT,
                    "%s: the network maps %zu values to %zu, which does not fit %zu columns (at "
                    "most %d) and %d features of time",
                    store_path(store), prior->net.width[0], d, columns, MAX_COLUMNS, TIME_FEATURES);
    TRY(NEW(arena, prior->chart.centre, columns));
    TRY(NEW(arena, prior->chart.offset, d));
    TRY(NEW(arena, prior->chart.matrix, (columns + 1) * d));
    TRY(read_finite(store, "prior/centre", columns, prior->chart.centre));
    TRY(read_finite(store, "prior/offset", d, prior->chart.offset));
    TRY(read_finite(store, "prior/matrix", (columns + 1) * d, prior->chart.matrix));
    for (size_t j = 0; d == columns && j < d; j++)
        if (prior->chart.offset[j] != 0 || prior->chart.matrix[columns * d + j] != 0)
            return FAIL(BAD_INPUT,
                        "%s: with as many coordinates as columns, /prior/offset and the last row "
                        "of /prior/matrix must be zero",
                        store_path(store));
    TRY(store_read_labels(store, arena, "prior/coordinate", columns, &names));
    plan->coordinates = (Labels){names, columns, "column"};
    return OK;
}

static Status read_base(Arena *arena, Store *store, Diffusion *model) {
    SCRATCH(scratch);
    GaussianBase *base = &model->network.base;
    BasePass pass;
    Shape shape;
    TRY(store_shape(store, "prior/weights", &shape));
    size_t room = shape.count, d = net_outputs(&model->network.net);
    if (room > MAX_BASE_COMPONENTS || model->process.kind != PROCESS_COSINE ||
        model->network.predicts != PREDICTS_RESIDUAL)
        return FAIL(BAD_INPUT,
                    "%s: /prior may have up to %d Gaussians, and only beside a residual under the "
                    "cosine process",
                    store_path(store), MAX_BASE_COMPONENTS);
    TRY(base_create(arena, room, d, base));
    TRY(read_finite(store, "prior/weights", room, base->weights));
    TRY(read_finite(store, "prior/means", room * d, base->means));
    TRY(read_finite(store, "prior/covariances", room * d * d, base->covariances));
    return base_pass_create(&scratch, base, &pass); /* which checks the covariances */
}

Status prior_file_read(Arena *arena, const char *path, DiffusionPlan *plan) {
    SCRATCH(scratch);
    Store *store = NULL;
    TRY(store_open(&scratch, path, false, &store));
    TRY(run_check_finished(store));
    if (!store_has(store, "prior"))
        return FAIL(BAD_INPUT,
                    "%s has no /prior; give the result of a job that learned one, or a file from "
                    "import_prior",
                    path);
    TRY(run_check_version(store, "prior"));
    TRY(net_read(arena, store, "prior", &plan->model.network.net));
    TRY(read_process(store, &plan->model));
    TRY(read_chart(arena, store, plan));
    if (store_has(store, "prior/weights")) TRY(read_base(arena, store, &plan->model));
    if (!store_has(store, "prior/tails")) return OK;
    for (size_t i = 0; i < LENGTH(FIGURES); i++)
        TRY(store_get_number(store, "prior", FIGURES[i].name,
                             (double *)((char *)plan + FIGURES[i].offset)));
    TRY(NEW(arena, plan->fit.tails, plan->coordinates.count + 1));
    return store_read(store, "prior/tails", count_tails(plan), plan->fit.tails[0][0]);
}
