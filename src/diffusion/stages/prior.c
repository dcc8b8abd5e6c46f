/* The stage that learns a prior from a table, and measures its fit. */
#include <math.h>

#include "diffusion/estimate/base_fit.h"
#include "diffusion/stages/stages.h"

static bool wanted(const Session *session) {
    const DiffusionPlan *plan = session->context;
    return plan->table.rows;
}

/* Learning from a row costs about four steps of a path. */
static Status estimate(Session *session) {
    static const double SNAPSHOT_BYTES = 2 * 4 * 50; /* a weight, with the checkpoint's copy */
    const DiffusionPlan *plan = session->context;
    const TrainingSet *set = &plan->table;
    size_t paths = tails_paths(set->columns);
    double weights = (double)net_size(&plan->model.network.net);
    session->cost.rank_bytes += 4 * (double)(set->rows * set->copies * set->dimension) +
                                16 * (double)((set->rows + paths) * set->columns) +
                                SNAPSHOT_BYTES * weights;
    session->cost.file_bytes += 4 * weights + 8 * (double)base_size(&plan->model.network.base);
    double learning = 4 * (double)plan->denoising.updates * (double)plan->denoising.batch;
    return diffusion_add_cost(session, "prior", (Steerer){.kind = STEER_NONE},
                              learning + (double)(paths * plan->model.steps),
                              plan->denoising.batch / MAX_LANES);
}

static Status run(Session *session) {
    DiffusionPlan *plan = session->context;
    Diffusion *model = &plan->model;
    TRY(base_fit(session->run, &plan->table, &model->network));
    plan->fit.components = (double)size_max(1, base_components(&model->network.base));
    TRY(denoising_train(session->run, &plan->table, &plan->denoising, &model->network,
                        &plan->fit.losses));
    plan->path_steps += tails_paths(model->columns) * model->steps;
    return tails_measure(session->run, model, &plan->table, plan->denoising.seed, plan->fit.tails);
}

static Status write_prior(Session *session) {
    return prior_file_write(session->context, session->store);
}

static Status summarise_tails(FILE *out, Store *store) {
    static const char *const sources[] = {"held out", "all rows", "Gaussian", "learned"};
    static const char *const statistics[] = {TAIL_STATISTIC_NAMES};
    Shape shape;
    SeriesTails average;
    TRY(store_shape(store, "prior/tails", &shape));
    TRY(store_check_rows(store, "prior/tails", shape.extent[0], sizeof(average) / sizeof(double)));
    TRY(store_read_rows(store, "prior/tails", shape.extent[0] - 1, 1, average[0]));
    fprintf(out, "\nThe average of the columns\n%10s", "");
    for (size_t i = 0; i < TAIL_STATISTICS; i++) fprintf(out, " %10s", statistics[i]);
    for (size_t source = 0; source < TAIL_SOURCES; source++) {
        fprintf(out, "\n%10s", sources[source]);
        for (size_t i = 0; i < TAIL_STATISTICS; i++)
            if (isnan(average[source][i]))
                fprintf(out, " %10s", "-");
            else
                fprintf(out, " %10.4g", average[source][i]);
    }
    fprintf(out, "\n\n");
    return OK;
}

static Status summarise(Session *session) {
    static const Caption figures[] = {{"Prior's rows", "rows"},
                                      {"  held out", "held_out_rows"},
                                      {"Gaussians in its base", "components"},
                                      {"Held-out loss", "loss"},
                                      {"  a Gaussian's", "gaussian_loss"},
                                      {"  error of the difference", "gain_se"}};
    FILE *out = session->summary;
    double updates = 0;
    if (!store_has(session->store, "prior/tails")) {
        fprintf(out, "The prior is an imported network, whose fit is not known.\n");
        return OK;
    }
    TRY(summary_add_figures(out, session->store, "prior", figures, LENGTH(figures)));
    TRY(store_get_number(session->store, "prior", "updates", &updates));
    if (updates == 0)
        fprintf(out, "The network did not help on the held-out rows, so the prior is its base.\n");
    return summarise_tails(out, session->store);
}

const Stage PRIOR_STAGE = {.wanted = wanted,
                           .estimate = estimate,
                           .run = run,
                           .write = write_prior,
                           .group = "prior",
                           .summarise = summarise};
