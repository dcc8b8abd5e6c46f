#include "runtime/wording.h"

#include <math.h>
#include <stdarg.h>
#include <string.h>
#include <utf8proc.h>

enum { LINE_WIDTH = 80, LONGEST_PARAGRAPH = 1024 };

Phrase duration_text(double seconds) {
    Phrase words;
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

/* The decimals that show this many digits of the value. */
static int decimals_for(double value, int digits) {
    if (value == 0 || !isfinite(value)) return 0;
    return (int)fmin(fmax(digits - 1 - floor(log10(fabs(value))), 0), 12);
}

static Phrase rounded_text(double value, int digits, const char *unit) {
    Phrase words;
    if (fabs(value) < 1e12)
        snprintf(words.text, sizeof(words.text), "%.*f%s", decimals_for(value, digits), value,
                 unit);
    else
        snprintf(words.text, sizeof(words.text), "%.*g%s", digits, value, unit);
    return words;
}

Phrase bound_text(double share) {
    if (share <= 1e-6) return (Phrase){"0.0001%"};
    double scale = pow(10, decimals_for(100 * share, 2));
    return rounded_text(ceil(100 * share * scale) / scale, 2, "%");
}

Phrase points_text(double yearly, double error) {
    int digits = fabs(yearly) < 1e-4 ? 2 : 3, decimals = decimals_for(1e4 * yearly, digits);
    Phrase words = rounded_text(1e4 * yearly, digits, "");
    size_t used = strlen(words.text);
    if (1e4 * error >= pow(10, -decimals) / 2)
        snprintf(words.text + used, sizeof(words.text) - used, " +- %.*f", decimals, 1e4 * error);
    return words;
}

Phrase amount_text(double amount) {
    Phrase plain = rounded_text(amount, 4, ""), words = {""};
    size_t whole = strspn(plain.text, "-0123456789"), used = 0;
    for (size_t i = 0; plain.text[i]; i++) {
        words.text[used++] = plain.text[i];
        if (i + 1 < whole && (whole - i) % 3 == 1 && plain.text[i] != '-') words.text[used++] = ',';
    }
    return words;
}

Phrase given_amount_text(double amount) {
    Phrase words;
    if (fabs(amount) >= 1000) return amount_text(amount);
    snprintf(words.text, sizeof(words.text), "%g", amount);
    return words;
}

Phrase fitted_text(const char *text, int width, bool padded) {
    Phrase words = {""};
    size_t used = 0;
    while (*text && used + 4 + (size_t)width < sizeof(words.text)) {
        utf8proc_int32_t letter = 0;
        utf8proc_ssize_t bytes = utf8proc_iterate((const utf8proc_uint8_t *)text, -1, &letter);
        if (bytes < 1 || utf8proc_category(letter) == UTF8PROC_CATEGORY_CC) letter = '?';
        if (utf8proc_charwidth(letter) > width) break;
        width -= utf8proc_charwidth(letter);
        used += (size_t)utf8proc_encode_char(letter, (utf8proc_uint8_t *)words.text + used);
        text += bytes < 1 ? 1 : bytes;
    }
    if (padded) memset(words.text + used, ' ', (size_t)width);
    return words;
}

void paragraph(FILE *out, const char *format, ...) {
    char text[LONGEST_PARAGRAPH];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof(text), format, arguments);
    va_end(arguments);
    size_t column = 0;
    for (char *rest = text; rest;) {
        const char *word = strsep(&rest, " ");
        bool breaks = column && column + 1 + strlen(word) > LINE_WIDTH;
        fprintf(out, "%s%s", breaks ? "\n  " : column ? " " : "", word);
        column = (breaks ? 2 : column + (column > 0)) + strlen(word);
    }
    fputc('\n', out);
}
