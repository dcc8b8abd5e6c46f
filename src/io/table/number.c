#include "io/table/number.h"

#include <endian.h>
#include <float.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

enum { MAX_DIGITS = 96, EXACT_DIGITS = 19, EXACT_POWER = 22, BITS_LENGTH = 18 };

/* The value is digits x 10^exponent. */
typedef struct {
    char digits[MAX_DIGITS + 16];
    size_t count;
    uint64_t integer; /* of the digits, if there are at most EXACT_DIGITS */
    int exponent;
} Decimal;

static bool is_digit(char c) {
    return c >= '0' && c <= '9';
}

static bool skip(const char **text, const char *prefix) {
    size_t length = strlen(prefix);
    if (**text != *prefix || strncmp(*text, prefix, length) != 0) return false;
    *text += length;
    return true;
}

static bool skip_space(const char **text) {
    return skip(text, " ") || skip(text, "\u00a0") || skip(text, "\u202f");
}

static bool skip_currency(const char **text) {
    return skip(text, "$") || skip(text, "\u20ac") || skip(text, "\u00a3") || skip(text, "\u00a5");
}

static size_t take_digits(const char **text, Decimal *number) {
    const char *start = *text, *at = start;
    size_t count = number->count;
    uint64_t integer = number->integer;
    for (; is_digit(*at) && count < MAX_DIGITS; at++) {
        if (count == 0 && *at == '0') continue;
        number->digits[count++] = *at;
        integer = 10 * integer + (uint64_t)(*at - '0');
    }
    number->count = count;
    number->integer = integer;
    *text = at;
    return (size_t)(at - start);
}

/* Groups of exactly three digits, each after a thousands separator. */
static void take_groups(const char **text, char decimal, Decimal *number) {
    for (;;) {
        const char *at = *text;
        bool separated = *at == (decimal == '.' ? ',' : '.') ? *at++ : skip_space(&at);
        if (!separated && !skip(&at, "'") && !skip(&at, "\u2019")) return;
        if (strspn(at, "0123456789") != 3) return;
        take_digits(&at, number);
        *text = at;
    }
}

static bool take_exponent(const char **text, Decimal *number) {
    if (**text != 'e' && **text != 'E') return true;
    const char *at = *text + 1;
    int sign = *at == '-' ? -1 : 1, exponent = 0;
    if (*at == '-' || *at == '+') at++;
    if (!is_digit(*at)) return false;
    for (; is_digit(*at) && exponent < 10000; at++) exponent = 10 * exponent + (*at - '0');
    number->exponent += sign * exponent;
    *text = at;
    return true;
}

static bool take_magnitude(const char **text, char decimal, Decimal *number) {
    bool may_group = **text != '0';
    size_t whole = take_digits(text, number), fraction = 0;
    if (may_group && whole >= 1 && whole <= 3 && **text && **text != decimal)
        take_groups(text, decimal, number);
    if (**text == decimal) {
        ++*text;
        fraction = take_digits(text, number);
    }
    number->exponent = -(int)fraction;
    return whole + fraction > 0 && take_exponent(text, number);
}

/* An integer below 2^53 and a power of ten up to 1e22 are both exact, so one operation rounds
 * correctly (Clinger, 1990). A long double holds 19 digits, and rounding it again is safe unless it
 * lies halfway between two doubles. The text given to strtod has no mark, so no locale
 * affects it. */
static double to_double(Decimal *number) {
    static const double POWERS[] = {1e0,  1e1,  1e2,  1e3,  1e4,  1e5,  1e6,  1e7,
                                    1e8,  1e9,  1e10, 1e11, 1e12, 1e13, 1e14, 1e15,
                                    1e16, 1e17, 1e18, 1e19, 1e20, 1e21, 1e22};
    int power = abs(number->exponent);
    if (number->count <= EXACT_DIGITS && number->integer < 1ULL << 53 && power <= EXACT_POWER) {
        double integer = (double)number->integer;
        return number->exponent < 0 ? integer / POWERS[power] : integer * POWERS[power];
    }
    if (LDBL_MANT_DIG >= 64 && number->count <= EXACT_DIGITS && power <= EXACT_POWER) {
        long double integer = number->integer;
        long double wide = number->exponent < 0 ? integer / POWERS[power] : integer * POWERS[power];
        double value = (double)wide;
        long double mirrored = wide + (wide - value);
        if (wide == value || mirrored != (double)mirrored) return value;
    }
    char *end = number->digits + number->count;
    *end++ = 'e';
    *end++ = number->exponent < 0 ? '-' : '+';
    int unit = 1;
    while (unit <= power / 10) unit *= 10;
    for (; unit; unit /= 10) *end++ = (char)('0' + power / unit % 10);
    *end = '\0';
    return strtod(number->digits, NULL);
}

/* Passes the sign and any currency symbol. Returns whether the number is negative. */
static bool take_prefix(const char **text) {
    if (is_digit(**text)) return false;
    bool negative = skip(text, "-") || skip(text, "\u2212");
    if (!negative) skip(text, "+");
    if (!skip_currency(text)) return negative;
    skip_space(text);
    return negative || skip(text, "-");
}

static bool is_bits(const char *text) {
    return text[0] == '0' && text[1] == 'x' && strnlen(text, BITS_LENGTH + 1) == BITS_LENGTH;
}

/* Eight hexadecimal digits, a byte each, are packed at once. False if one is no such digit. */
static bool pack_digits(const char *text, uint64_t *bits) {
    const uint64_t ones = 0x0101010101010101;
    uint64_t bytes = 0;
    memcpy(&bytes, text, sizeof(bytes));
    bytes = be64toh(bytes);
    uint64_t letters = bytes >> 6 & ones, digits = (bytes & 15 * ones) + 9 * letters;
    uint64_t spelt = digits + '0' * ones + ('a' - '0' - 10) * ((digits + 6 * ones) >> 4 & ones);
    bool valid = spelt == bytes && !(digits & 16 * ones);
    digits = (digits | digits >> 4) & 0x00ff00ff00ff00ff;
    digits = (digits | digits >> 8) & 0x0000ffff0000ffff;
    *bits = *bits << 32 | (uint32_t)(digits | digits >> 16);
    return valid;
}

/* A double's 64 bits, as in 0x3ff8000000000000 for 1.5. A program writes them many times faster
 * than decimals. They count as having a decimal point. */
static bool parse_bits(const char *text, char decimal, double *value) {
    uint64_t bits = 0;
    if (decimal != '.' || !pack_digits(text + 2, &bits) || !pack_digits(text + 10, &bits))
        return false;
    memcpy(value, &bits, sizeof(bits));
    return isfinite(*value);
}

static bool parse_with(const char *text, char decimal, double *value) {
    if (is_bits(text)) return parse_bits(text, decimal, value);
    Decimal number;
    number.count = number.integer = 0;
    bool bracketed = skip(&text, "("), negative = take_prefix(&text);
    if (!take_magnitude(&text, decimal, &number)) return false;
    if (*text || bracketed) {
        skip_space(&text);
        if (skip(&text, "%"))
            number.exponent -= 2;
        else if (!negative && !bracketed && skip(&text, "-"))
            negative = true;
        else
            skip_currency(&text);
        if ((bracketed && (negative || !skip(&text, ")"))) || *text) return false;
    }
    *value = negative || bracketed ? -to_double(&number) : to_double(&number);
    return isfinite(*value);
}

const char *number_read(const char *text, char decimal, double *value) {
    double other = 0;
    if (decimal && parse_with(text, decimal, value)) return NULL;
    bool point = parse_with(text, '.', value),
         comma = parse_with(text, ',', point ? &other : value);
    if (!point && !comma) return "is not a finite number";
    if (decimal) return "has another decimal mark than the rest of the file; use one mark";
    if (point != comma || other == *value) return NULL;
    return "may hold a decimal mark or a thousands separator, and no other number shows which; "
           "save the file without thousands separators, with commas between cells and decimal "
           "points";
}

char number_shown_mark(const char *text) {
    double value = 0;
    bool point = parse_with(text, '.', &value), comma = parse_with(text, ',', &value);
    if (point == comma) return 0;
    return point ? '.' : ',';
}

bool number_is_valid(const char *text) {
    double value = 0;
    return parse_with(text, '.', &value) || parse_with(text, ',', &value);
}

bool number_is_digits(const char *text) {
    return *text && !text[strspn(text, "0123456789")];
}

bool number_is_missing(const char *text) {
    static const char *const SPELLINGS[] = {
        "",   "nan",  "na", "n/a", "#n/a", "#n/a n/a", "<na>", "null",   "none",   ".",  "-",
        "--", "n.a.", "nd", "n/d", "nat",  "#nv",      "#na",  "\u2013", "\u2014", "..", "..."};
    if (*text && (is_digit(text[0]) || is_digit(text[1]))) return false;
    for (size_t i = 0; i < LENGTH(SPELLINGS); i++)
        if (strcasecmp(text, SPELLINGS[i]) == 0) return true;
    return false;
}

bool number_has_fraction(const char *text) {
    if (is_bits(text)) return true;
    for (const char *at = text; *at; at++)
        if ((*at == '.' || *at == ',') && is_digit(at[1]) && (at == text || is_digit(at[-1])))
            return true;
    return false;
}

bool number_is_damaged(const char *text) {
    return (*text < 'A' && number_has_fraction(text)) || !strncmp(text + (*text == '-'), "0.", 2);
}
