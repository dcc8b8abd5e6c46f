/* history_roll PRICES WINDOW: calibrates on every window of a panel without gaps, for timing. */
#include <stdio.h>
#include <stdlib.h>

#include "history/calibrate.h"

static Status roll(const char *path, size_t length) {
    SCRATCH(arena);
    HistorySettings settings = {.prices = path};
    Calibrator calibrator;
    Market market;
    Calibration calibration = {0};
    TRY(calibrator_open(&arena, &settings, 0, &calibrator));
    TRY(calibrator_allocate(&arena, &calibrator, calibrator.history.assets, &market));
    Window window = {.first = 1, .end = 1 + length, .count = market.assets};
    for (; window.end <= calibrator.history.periods; window.first++, window.end++)
        TRY(calibrator_fit(&calibrator, &window, &market, &calibration));
    printf("%zu windows; last shrinkage %.12g\n", window.first - 1, calibration.shrinkage);
    return OK;
}

int main(int count, char **words) {
    if (count != 3) return FAILED;
    Status status = roll(words[1], strtoul(words[2], NULL, 10));
    if (status != OK) fprintf(stderr, "%s\n", error_message());
    return (int)status;
}
