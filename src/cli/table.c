/* A sweep's table: FOLDER/table.csv, and a short form of it on the screen. */
#include <csv.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "cli/members.h"
#include "io/disk.h"
#include "portfolio/stages/answer.h"
#include "runtime/wording.h"

#define FIRST_HEADING "member"

enum { SHOWN_MEMBERS = 40, SHOWN_ASSETS = 3, SHOWN_FIGURES = SHOWN_ASSETS + 4, CELL_WIDTH = 10 };

/* The columns of figures are all that any member has. `values` is one member's row. */
typedef struct {
    Arena *arena;
    char **names;
    double *values, *sizes; /* a column's size is its greatest magnitude */
    size_t count, capacity, last;
} FigureColumns;

static Status make_room(FigureColumns *figures) {
    FigureColumns old = *figures;
    if (old.count < old.capacity) return OK;
    figures->capacity = 2 * old.capacity + 64;
    TRY(NEW(old.arena, figures->names, figures->capacity));
    TRY(NEW(old.arena, figures->values, figures->capacity));
    TRY(NEW(old.arena, figures->sizes, figures->capacity));
    for (size_t c = 0; c < old.count; c++) {
        figures->names[c] = old.names[c];
        figures->values[c] = old.values[c];
        figures->sizes[c] = old.sizes[c];
    }
    return OK;
}

/* Members mostly have the same columns in the same order, so the search starts at the last one. */
static Status set_figure(FigureColumns *figures, const char *kind, const char *name, double value) {
    size_t c = figures->count, length = strlen(kind);
    if (isnan(value)) return OK;
    for (size_t step = 0; step < figures->count && c == figures->count; step++) {
        size_t next = (figures->last + step) % figures->count;
        const char *known = figures->names[next];
        if (strncmp(known, kind, length) == 0 && strcmp(known + length, name) == 0) c = next;
    }
    if (c == figures->count) {
        TRY(make_room(figures));
        TRY(arena_format(figures->arena, &figures->names[figures->count++], "%s%s", kind, name));
    }
    figures->last = c;
    figures->values[c] = value;
    figures->sizes[c] = fmax(figures->sizes[c], fabs(value));
    return OK;
}

static Status read_answer(Store *store, FigureColumns *figures) {
    SCRATCH(scratch);
    Answer answer;
    TRY(answer_read(&scratch, store, &answer));
    bool consumes = store_has_attribute(store, "investor", "max_rate");
    const struct {
        const char *name;
        double value;
    } scalars[] = {{"wealth", answer.state[STATE_WEALTH]},
                   {"horizon", answer.state[STATE_HORIZON]},
                   {"weights_error", answer.error[DECIDED_WEIGHTS]},
                   {"consumption_rate", consumes ? answer.consumption_rate : NAN},
                   {"consumption_error", consumes ? answer.error[DECIDED_CONSUMPTION] : NAN},
                   {"gain", answer.gain},
                   {"gain_se", answer.gain_se},
                   {"gap", answer.gap}};
    for (size_t s = 0; s < LENGTH(scalars); s++)
        TRY(set_figure(figures, "", scalars[s].name, scalars[s].value));
    for (size_t i = 0; i < answer.assets; i++)
        TRY(set_figure(figures, "weight ", answer.asset_names[i], answer.weights[i]));
    for (size_t i = 0; answer.factors && i < answer.assets; i++)
        TRY(set_figure(figures, "hedging ", answer.asset_names[i],
                       answer.unshifted[i] - answer.myopic[i]));
    return OK;
}

static Status read_member(const Members *members, size_t index, FigureColumns *figures) {
    static const char *const attributes[][2] = {{"", "seconds"},
                                                {"", "path_steps"},
                                                {"samples", "log_evidence"},
                                                {"samples", "log_evidence_se"},
                                                {"samples", "effective_size"}};
    SCRATCH(scratch);
    const MemberEnding *ending = &members->endings[index];
    Store *store = NULL;
    char *path = NULL;
    for (size_t c = 0; c < figures->count; c++) figures->values[c] = NAN;
    if (!ending->begun || (ending->status != OK && ending->status != FLAGGED)) return OK;
    TRY(member_path(&scratch, members, index, &path));
    TRY(store_open(&scratch, path, false, &store));
    for (size_t a = 0; a < LENGTH(attributes); a++) {
        const char *group = attributes[a][0], *name = attributes[a][1];
        double value = NAN;
        if (store_has_attribute(store, group, name))
            TRY(store_get_number(store, group, name, &value));
        TRY(set_figure(figures, "", name, value));
    }
    return answer_is_stored(store) ? read_answer(store, figures) : OK;
}

static const char *ending_word(const MemberEnding *ending) {
    if (!ending->begun) return "unfinished";
    if (ending->status == OK || ending->status == FLAGGED)
        return ending->status == OK ? "done" : "flagged";
    return ending->status == STOPPED ? "stopped" : "failed";
}

/* Text that a spreadsheet would run as a formula gets a leading apostrophe. */
static Status write_text(FILE *out, const char *text) {
    SCRATCH(scratch);
    char *end = NULL, *cell = NULL, first = text[strspn(text, " \t\r\n")];
    bool is_number = isfinite(strtod(text, &end)) && !*end;
    TRY(arena_format(&scratch, &cell, "%s%s",
                     first && strchr("=+-@", first) && !is_number ? "'" : "", text));
    fputc(',', out);
    if (strpbrk(cell, ",\"\r\n"))
        csv_fwrite(out, cell, strlen(cell));
    else
        fputs(cell, out);
    return OK;
}

static Status write_rows(FILE *out, const Members *members, FigureColumns *figures) {
    const JobSweep *sweep = &members->sweep;
    fputs(FIRST_HEADING, out);
    for (size_t a = 0; a < sweep->axis_count; a++) TRY(write_text(out, sweep->axes[a].path));
    fputs(",ending,exit_status,file", out);
    for (size_t c = 0; c < figures->count; c++) TRY(write_text(out, figures->names[c]));
    fputs(",message\n", out);
    for (size_t index = 0; index < sweep->variants; index++) {
        const MemberEnding *ending = &members->endings[index];
        TRY(read_member(members, index, figures));
        fprintf(out, "%zu", index);
        for (size_t a = 0; a < sweep->axis_count; a++)
            TRY(write_text(out, job_axis_label(&sweep->axes[a], index)));
        fprintf(out, ",%s,%s,%zu.h5", ending_word(ending),
                ending->begun ? NAME("%d", ending->status) : "", index);
        for (size_t c = 0; c < figures->count; c++)
            fprintf(out, ",%s", isnan(figures->values[c]) ? "" : NAME("%.17g", figures->values[c]));
        TRY(write_text(out, ending->message ? ending->message : ""));
        fputc('\n', out);
    }
    return OK;
}

typedef struct {
    size_t column;
    const char *heading, *unit;
    double scale;
    bool is_bound; /* so it is rounded up */
} ShownFigure;

/* The weights that are ever largest, and then the other figures that a reader wants first. */
static size_t choose_shown(FigureColumns *figures, ShownFigure *shown) {
    static const struct {
        const char *name;
        ShownFigure as;
    } others[] = {{"weights_error", {0, "error", "%", 100, true}},
                  {"consumption_rate", {0, "consumes", "%", 100, false}},
                  {"gain", {0, "gain, bp", "", 1e4, false}},
                  {"log_evidence", {0, "evidence", "", 1, false}}};
    size_t count = 0, skip = strlen("weight ");
    for (; count < SHOWN_ASSETS; count++) {
        size_t best = SIZE_MAX;
        for (size_t c = 0; c < figures->count; c++)
            if (strncmp(figures->names[c], "weight ", skip) == 0 &&
                figures->sizes[c] > (best == SIZE_MAX ? 0 : figures->sizes[best]))
                best = c;
        if (best == SIZE_MAX) break;
        figures->sizes[best] = 0;
        shown[count] = (ShownFigure){best, figures->names[best] + skip, "%", 100, false};
    }
    for (size_t o = 0; o < LENGTH(others); o++)
        for (size_t c = 0; c < figures->count; c++)
            if (strcmp(figures->names[c], others[o].name) == 0) {
                shown[count] = others[o].as;
                shown[count++].column = c;
            }
    return count;
}

static int axis_width(const JobAxis *axis) {
    size_t width = strlen(axis->path);
    for (size_t v = 0; v < axis->count; v++) width = size_max(width, strlen(axis->labels[v]));
    return (int)size_min(width, 32);
}

static Status print_rows(const Members *members, FigureColumns *figures, const char *path) {
    const JobSweep *sweep = &members->sweep;
    ShownFigure shown[SHOWN_FIGURES];
    size_t count = choose_shown(figures, shown);
    printf("    ");
    for (const JobAxis *axis = sweep->axes; axis < sweep->axes + sweep->axis_count; axis++)
        printf(" %s", fitted_text(axis->path, axis_width(axis), true).text);
    for (size_t s = 0; s < count; s++)
        printf(" %*s", CELL_WIDTH, fitted_text(shown[s].heading, CELL_WIDTH, false).text);
    printf("\n");
    for (size_t index = 0; index < size_min(sweep->variants, SHOWN_MEMBERS); index++) {
        const MemberEnding *ending = &members->endings[index];
        TRY(read_member(members, index, figures));
        printf("%4zu", index);
        for (const JobAxis *axis = sweep->axes; axis < sweep->axes + sweep->axis_count; axis++)
            printf(" %s", fitted_text(job_axis_label(axis, index), axis_width(axis), true).text);
        for (const ShownFigure *figure = shown; figure < shown + count; figure++) {
            double value = figure->scale * figures->values[figure->column];
            if (figure->is_bound) value = ceil(100 * value) / 100;
            printf(" %*s", CELL_WIDTH, isnan(value) ? "-" : NAME("%.2f%s", value, figure->unit));
        }
        printf("%s\n",
               ending->begun && ending->status == OK ? "" : NAME("  %s", ending_word(ending)));
    }
    printf("%s has all %zu member%s, and every figure.\n", path, sweep->variants,
           plural(sweep->variants));
    return OK;
}

Status table_check_path(const Members *members, bool force) {
    SCRATCH(scratch);
    char *path = NULL, start[sizeof(FIRST_HEADING ",")] = "";
    TRY(arena_format(&scratch, &path, "%s/table.csv", members->folder));
    for (const JobFile *file = job_files(members->job); file; file = file->next)
        TRY(run_protect(path, file->name, "an input"));
    FILE *old = force ? NULL : fopen(path, "rbe");
    if (!old) return OK;
    bool ours = fgets(start, sizeof(start), old) && strcmp(start, FIRST_HEADING ",") == 0;
    fclose(old);
    return ours ? OK
                : FAIL(BAD_INPUT,
                       "%s is not a sweep's table. Use --force to replace it, or choose another "
                       "folder",
                       path);
}

Status table_write(const Members *members, bool print) {
    SCRATCH(scratch);
    FigureColumns figures = {.arena = &scratch};
    char *path = NULL, *partial = NULL;
    for (size_t index = 0; index < members->sweep.variants; index++)
        TRY(read_member(members, index, &figures));
    TRY(arena_format(&scratch, &path, "%s/table.csv", members->folder));
    TRY(arena_format(&scratch, &partial, "%s.partial", path));
    unlink(partial);
    FILE *out = fopen(partial, "wbxe");
    if (!out) return disk_failure("write", path, errno);
    Status status = write_rows(out, members, &figures);
    bool lost = ferror(out);
    if ((fclose(out) != 0 || lost) && status == OK) status = disk_failure("write", path, errno);
    if (status == OK && rename(partial, path) != 0) status = disk_failure("replace", path, errno);
    if (status != OK) return unlink(partial), status;
    return print ? print_rows(members, &figures, path) : OK;
}
