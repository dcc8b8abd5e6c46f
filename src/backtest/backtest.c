#include "backtest/backtest.h"

#include <math.h>

#include "runtime/shard/shard.h"

size_t rules_periods(const Rules *rules, double years) {
    return (size_t)fmax(round(rules->per_year * years), 1);
}

static Status share_panel(Arena *arena, Panel *panel) {
    size_t cells = panel->rows * panel->assets;
    TRY(SHARE(arena, panel->returns, cells));
    TRY(SHARE(arena, panel->prices, cells));
    TRY(SHARE(arena, panel->quotes, cells));
    TRY(SHARE(arena, panel->streaks, cells));
    TRY(SHARE(arena, panel->members, cells));
    return SHARE(arena, panel->forecasts, cells);
}

Status backtest_share(Arena *arena, Backtest *backtest) {
    TRY(shard_share(backtest, sizeof(*backtest)));
    if (!shard_is_root()) backtest->source = NULL;
    TRY(share_panel(arena, &backtest->panel));
    TRY(mandate_share(arena, &backtest->mandate));
    return SHARE(arena, backtest->variants, backtest->variant_count);
}
