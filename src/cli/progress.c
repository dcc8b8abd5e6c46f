#include <math.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "cli/cli.h"
#include "core/clock.h"
#include "runtime/wording.h"

static struct {
    char stage[64], label[64];
    double began, done_then, printed;
    bool on_screen;
} line;

/* A terminal's line is redrawn five times a second. A log gets plain lines, ever more rarely. */
void progress_report(const char *stage, double done, double total) {
    double now = clock_seconds();
    if (strncmp(stage, line.stage, sizeof(line.stage) - 1) != 0) {
        snprintf(line.stage, sizeof(line.stage), "%s", stage);
        line.began = now;
        line.done_then = done;
    }
    bool terminal = isatty(STDERR_FILENO);
    double pause = terminal ? 0.2 : fmin(fmax(1, now / 4), 300);
    if (now < line.printed + pause || done <= line.done_then) return;
    double left = (now - line.began) * (total - done) / (done - line.done_then);
    fprintf(stderr, "%s%s%s: %.0f of %.0f (%.0f%%), about %s left%s", terminal ? "\r" : "",
            line.label, stage, floor(done), total, floor(100 * done / total),
            duration_text(left).text, terminal ? "\033[K" : "\n");
    line.printed = now;
    line.on_screen = terminal;
}

void progress_for_programs(const char *stage, double done, double total) {
    double now = clock_seconds();
    if (now < line.printed + 0.2) return;
    fprintf(stderr, "progress %.9g %.9g %s\n", done, total, stage);
    line.printed = now;
}

void progress_label(const char *label) {
    snprintf(line.label, sizeof(line.label), "%s", label);
    *line.stage = 0;
}

void progress_clear(void) {
    if (line.on_screen) fputs("\r\033[K", stderr);
    line.on_screen = false;
}
