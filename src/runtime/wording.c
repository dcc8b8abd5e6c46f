#include "runtime/wording.h"

#include <math.h>
#include <stdio.h>

DurationText duration_text(double seconds) {
    DurationText words;
    double whole = round(seconds);
    if (whole < 60)
        snprintf(words.text, sizeof(words.text), "%.*f s", seconds < 1 ? 2 : seconds < 10, seconds);
    else if (whole < 3600)
        snprintf(words.text, sizeof(words.text), "%.0f min %02.0f s", floor(whole / 60),
                 fmod(whole, 60));
    else
        snprintf(words.text, sizeof(words.text), "%.0f h %02.0f min", floor(whole / 3600),
                 floor(fmod(whole, 3600) / 60));
    return words;
}
