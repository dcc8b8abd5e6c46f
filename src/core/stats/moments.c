#include "core/stats/moments.h"

#include <math.h>

Moments moments_of(const double *values, size_t count) {
    if (count == 0) return (Moments){0};
    Moments moments = {.count = (double)count, .least = values[0], .most = values[0]};
    double excess = 0;
    for (size_t i = 0; i < count; i++) {
        excess += values[i] - values[0];
        moments.least = values[i] < moments.least ? values[i] : moments.least;
        moments.most = values[i] > moments.most ? values[i] : moments.most;
    }
    moments.mean = values[0] + excess / moments.count;
    for (size_t i = 0; i < count; i++)
        moments.squares += (values[i] - moments.mean) * (values[i] - moments.mean);
    return moments;
}

/* Chan, Golub and LeVeque:  squares = squares_a + squares_b + gap^2 n_a n_b / n */
void moments_merge(Moments *into, Moments other) {
    if (other.count == 0) return;
    if (into->count == 0) {
        *into = other;
        return;
    }
    double gap = other.mean - into->mean, share = other.count / (into->count + other.count);
    into->squares += other.squares + gap * gap * into->count * share;
    into->mean += gap * share;
    into->count += other.count;
    into->least = fmin(into->least, other.least);
    into->most = fmax(into->most, other.most);
}

double moments_error(Moments moments) {
    return sqrt(moments.squares / (moments.count * (moments.count - 1)));
}

double moments_largest_share(Moments moments) {
    double deviation = fmax(moments.most - moments.mean, moments.mean - moments.least);
    return moments.squares == 0 ? 0 : deviation * deviation / moments.squares;
}
