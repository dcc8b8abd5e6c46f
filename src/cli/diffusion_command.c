/* The diffusion family, as the commands see it. */
#include <math.h>
#include <stdio.h>

#include "cli/cli.h"
#include "diffusion/stages/effort.h"
#include "diffusion/stages/result.h"
#include "runtime/shard/shard.h"

enum { SHOWN_ROWS = 12 };

typedef struct {
    const char *heading, *name;
} Entry;

/* The reason for a flag is an error's due, even in a quiet run. */
static Status execute(const char *command, Job *job, const RunOptions *options) {
    Status status = diffusion_execute(command, job, options);
    if (status != FLAGGED || !shard_is_root()) return status;
    progress_clear();
    fprintf(stderr, "costate: %s\n", error_message());
    return status;
}

static Status check(Job *job, CostEstimate *forecast) {
    SCRATCH(scratch);
    DiffusionPlan plan;
    TRY(diffusion_load(&scratch, "run", job, &plan));
    forecast->rank_bytes = diffusion_rank_bytes(&plan);
    forecast->file_bytes = diffusion_file_bytes(&plan);
    return diffusion_core_seconds(&plan, &forecast->core_seconds);
}

static Status print_text(Store *store, const char *group, Entry entry) {
    SCRATCH(scratch);
    char *text = NULL;
    TRY(store_get_text(store, &scratch, group, entry.name, &text));
    printf("%-26s %s\n", entry.heading, text);
    return OK;
}

static Status print_figures(Store *store, const char *group, const Entry *entries, size_t count) {
    for (size_t i = 0; i < count; i++) {
        double value = NAN;
        TRY(store_get_number(store, group, entries[i].name, &value));
        if (!isnan(value))
            printf(value == floor(value) ? "%-26s %.15g\n" : "%-26s %.6g\n", entries[i].heading,
                   value);
    }
    return OK;
}

/* The first rows of datasets side by side; of a matrix, its first column. */
static Status print_table(Store *store, const char *noun, const Entry *columns, size_t count) {
    Shape first, shape;
    double row[MAX_DIMENSION];
    TRY(store_shape(store, columns->name, &first));
    printf("\n%10s", noun);
    for (size_t c = 0; c < count; c++) printf(" %15s", columns[c].heading);
    for (size_t i = 0; i < size_min(first.count, SHOWN_ROWS); i++) {
        printf("\n%10zu", i + 1);
        for (size_t c = 0; c < count; c++) {
            TRY(store_shape(store, columns[c].name, &shape));
            size_t width = size_min(shape.count / first.count, MAX_DIMENSION);
            TRY(store_check_rows(store, columns[c].name, first.count, size_max(width, 1)));
            TRY(store_read_rows(store, columns[c].name, i, 1, row));
            printf(" %15.6g", row[0]);
        }
    }
    if (first.count > SHOWN_ROWS) printf("\nand %zu more", first.count - SHOWN_ROWS);
    printf("\n");
    return OK;
}

static Status print_samples(Store *store) {
    static const Entry figures[] = {{"Paths", "paths"},
                                    {"Failed", "failed"},
                                    {"Effective size", "effective_size"},
                                    {"Log-evidence", "log_evidence"},
                                    {"  standard error", "log_evidence_se"},
                                    {"ELBO", "elbo"},
                                    {"Total variation of modes", "total_variation"},
                                    {"  with the weights", "weighted_total_variation"},
                                    {"Misfit over posterior's", "misfit"}};
    static const Entry modes[] = {{"exact weight", "posterior/weights"},
                                  {"sampled", "samples/mode_weights"},
                                  {"weighted", "samples/weighted_mode_weights"}};
    static const Entry moments[] = {{"exact mean", "posterior/mean"},
                                    {"sampled", "samples/mean"},
                                    {"weighted", "samples/weighted_mean"},
                                    {"exact variance", "posterior/variance"},
                                    {"sampled", "samples/variance"}};
    TRY(print_text(store, "samples", (Entry){"Samples", "description"}));
    TRY(print_text(store, "samples", (Entry){"Verdict", "verdict"}));
    TRY(print_figures(store, "samples", figures, LENGTH(figures)));
    TRY(print_table(store, "mode", modes, LENGTH(modes)));
    return print_table(store, "coordinate", moments, LENGTH(moments));
}

static Status print_queries(Store *store) {
    static const Entry columns[] = {{"time", "states/time"},
                                    {"first x", "states/x"},
                                    {"its control", "decoded/control"},
                                    {"standard error", "decoded/control_se"},
                                    {"status", "states/status"}};
    QueryCount count;
    TRY(diffusion_count_queries(store, &count));
    TRY(print_table(store, "state", columns, LENGTH(columns)));
    printf("%.0f states: %.0f with failed paths, %.0f with heavy tails\n", count.states,
           count.with_failures, count.heavy_tailed);
    return OK;
}

static Status summarise(Store *store) {
    static const Entry texts[] = {{"Process", "process"}, {"Noise", "noise"}, {"Policy", "policy"}};
    static const Entry figures[] = {{"Steps", "steps"}, {"Memory R", "memory"}};
    for (size_t i = 0; i < LENGTH(texts); i++) TRY(print_text(store, "diffusion", texts[i]));
    TRY(print_figures(store, "diffusion", figures, LENGTH(figures)));
    TRY(print_figures(store, "posterior", &(Entry){"Exact log-evidence", "log_evidence"}, 1));
    if (store_has(store, "training"))
        TRY(print_figures(store, "training", &(Entry){"Epochs skipped", "skipped"}, 1));
    if (store_has(store, "samples")) TRY(print_samples(store));
    return store_has(store, "states") ? print_queries(store) : OK;
}

const Family DIFFUSION_FAMILY = {.section = "diffusion",
                                 .keys = DIFFUSION_KEYS,
                                 .execute = execute,
                                 .check = check,
                                 .summarise = summarise};
