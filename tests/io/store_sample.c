/* store_sample write FILE: a file with every kind of axis.
 * store_sample numbers|labels FILE NAME COUNT, or text|number FILE OBJECT KEY: prints a reading. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "io/store/store.h"

static Status write_sample(Arena *arena, const char *path) {
    Store *store = NULL;
    char *assets[] = {"0700", "Nestlé", "ON"};
    const double values[] = {1, 2, 3, 4, 5, 6, 7, 8, 9};
    TRY(store_create(arena, path, &store));
    TRY(store_axis(store, "state", 2, NULL));
    TRY(store_axis(store, "asset", 3, assets));
    TRY(store_axis(store, "asset_2", 3, assets));
    TRY(store_axis(store, "factor", 0, assets));
    TRY(store_axis(store, "row", 0, NULL));
    TRY(store_axis(store, "epoch", 4, NULL));
    TRY(store_put(store, "market/covariance", "asset,asset_2", values));
    TRY(store_put(store, "market/loading", "asset,factor", NULL));
    TRY(store_put(store, "market/rate", "", values));
    TRY(store_put(store, "limits/rows", "row,asset", NULL));
    TRY(store_put(store, "train/epoch", "epoch", values));
    TRY(store_put(store, "train/loss", "epoch", values + 4));
    TRY(store_define(store, "states/status", STORE_INT32, "state"));
    TRY(store_define(store, "decoded/weights", STORE_FLOAT64, "state,asset"));
    TRY(store_define(store, "decoded/deep/weights", STORE_FLOAT32, "state,asset"));
    TRY(store_write_rows(store, "decoded/weights", 1, 1, values));
    TRY(store_write_rows(store, "states/status", 1, 1, values + 2));
    TRY(store_set_text(store, "", "job", "né: 1\n"));
    TRY(store_set_integer(store, "", "complete", 0));
    TRY(store_set_integer(store, "", "complete", 1));
    TRY(store_set_numbers(store, "timing", "wait", 2, values));
    return store_sync(store);
}

static Status print_reading(Arena *arena, char **words) {
    Store *store = NULL;
    bool is_dataset = !strcmp(words[0], "numbers") || !strcmp(words[0], "labels");
    size_t count = is_dataset ? strtoul(words[3], NULL, 10) : 1;
    double *values = NULL;
    char *text = NULL, **texts = &text;
    TRY(store_open(arena, words[1], false, &store));
    TRY(NEW(arena, values, count));
    if (!strcmp(words[0], "numbers")) TRY(store_read(store, words[2], count, values));
    if (!strcmp(words[0], "number")) TRY(store_get_number(store, words[2], words[3], values));
    if (!strcmp(words[0], "labels")) TRY(store_read_labels(store, arena, words[2], count, &texts));
    if (!strcmp(words[0], "text")) TRY(store_get_text(store, arena, words[2], words[3], &text));
    for (size_t i = 0; i < count; i++) *texts ? puts(texts[i]) : printf("%g\n", values[i]);
    return OK;
}

int main(int count, char **words) {
    SCRATCH(arena);
    if (count != 3 && count != 5) return BAD_INPUT;
    Status status = count == 3 ? write_sample(&arena, words[2]) : print_reading(&arena, words + 1);
    if (status != OK) fprintf(stderr, "%s\n", error_message());
    return (int)status;
}
