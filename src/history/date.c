#include "history/date.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

enum { NAMED = 0, FIRST_YEAR = 1000, LAST_YEAR = 2999 };

typedef struct {
    int32_t value[3];
    size_t digits[3]; /* NAMED for a month's name */
    size_t count;
} DateParts;

static int month_number(const char *text, size_t length) {
    static const char *const NAMES[] = {"january",   "february", "march",    "april",
                                        "may",       "june",     "july",     "august",
                                        "september", "october",  "november", "december"};
    for (int month = 0; month < 12 && length >= 3; month++)
        if (strncasecmp(text, NAMES[month], length) == 0) return month + 1;
    return 0;
}

static bool take_part(const char **text, DateParts *parts) {
    size_t digits = strspn(*text, "0123456789"), length = digits;
    while (!digits && isalpha((unsigned char)(*text)[length])) length++;
    if (digits > 9 || (!digits && !month_number(*text, length))) return false;
    parts->digits[parts->count] = digits;
    parts->value[parts->count++] =
        digits ? (int32_t)strtol(*text, NULL, 10) : month_number(*text, length);
    *text += length;
    return true;
}

static bool is_time(const char *text) {
    if (*text != 'T' && *text != ' ') return false;
    size_t digits = strspn(text + 1, "0123456789");
    return digits >= 1 && digits <= 2 && text[1 + digits] == ':';
}

static bool split(const char *text, DateParts *parts) {
    while (parts->count < 3 && take_part(&text, parts)) {
        if (!*text || is_time(text)) return true;
        bool monthly = parts->count == 1 && parts->digits[0] == 4 && strchr("mM", *text);
        text += monthly ? 1 : strspn(text, "-/., ");
    }
    return false;
}

/* POSIX's rule for two digits. */
static int full_year(int year) {
    return year + (year < 69 ? 2000 : 1900);
}

static WrittenDate day_of(int year, int month, int day) {
    return (WrittenDate){{year, month, day}, FORM_DAY, false};
}

static WrittenDate month_of(int year, int month) {
    return (WrittenDate){{year, month}, FORM_MONTH, false};
}

static WrittenDate from_three(const int32_t *value, const size_t *digits) {
    if (digits[0] == 4) return day_of(value[0], value[1], value[2]);
    if (digits[2] != 2 && digits[2] != 4) return (WrittenDate){0};
    int year = digits[2] == 2 ? full_year(value[2]) : value[2];
    if (digits[0] == NAMED) return day_of(year, value[0], value[1]);
    if (digits[1] == NAMED) return day_of(year, value[1], value[0]);
    return (WrittenDate){{value[0], value[1], value[2]}, FORM_UNORDERED, digits[2] == 2};
}

WrittenDate date_scan(const char *text) {
    DateParts parts = {0};
    if (!split(text, &parts)) return (WrittenDate){0};
    const int32_t *value = parts.value;
    const size_t *digits = parts.digits;
    if (parts.count == 3) return from_three(value, digits);
    if (parts.count == 1 && digits[0] == 8)
        return day_of(value[0] / 10000, value[0] / 100 % 100, value[0] % 100);
    if (parts.count == 1 && digits[0] == 6) return month_of(value[0] / 100, value[0] % 100);
    if (parts.count == 1 && digits[0]) return (WrittenDate){{value[0]}, FORM_COUNTER, false};
    if (parts.count == 1 || strpbrk(text, ".,")) return (WrittenDate){0};
    if (digits[0] == 4) return month_of(value[0], value[1]);
    if (digits[1] == 4) return month_of(value[1], value[0]);
    if (digits[0] == NAMED && digits[1] == 2) return month_of(full_year(value[1]), value[0]);
    return (WrittenDate){0};
}

static int month_length(int year, int month) {
    bool leap = year % 4 == 0 && (year % 100 != 0 || year % 400 == 0);
    return month == 2 ? 28 + leap : 30 + (month + month / 8) % 2;
}

static Date valid_date(int year, int month, int day) {
    bool valid = year >= FIRST_YEAR && year <= LAST_YEAR && month >= 1 && month <= 12 && day >= 1 &&
                 day <= month_length(year, month);
    return valid ? year * 10000 + month * 100 + day : -1;
}

Date date_resolve(WrittenDate written, DateOrder order) {
    int a = written.part[0], b = written.part[1], c = written.part[2];
    if (written.form == FORM_NONE) return -1;
    if (written.form == FORM_COUNTER) return a;
    if (written.form == FORM_MONTH) return valid_date(a, b, month_length(a, b));
    if (written.form == FORM_DAY) return valid_date(a, b, c);
    if (order == DATES_YMD) return written.short_year ? valid_date(full_year(a), b, c) : -1;
    int year = written.short_year ? full_year(c) : c;
    return order == DATES_DMY ? valid_date(year, b, a) : valid_date(year, a, b);
}

Calendar date_calendar(WrittenDate written) {
    if (written.form == FORM_COUNTER) return CALENDAR_COUNTER;
    return written.form == FORM_MONTH ? CALENDAR_MONTHS : CALENDAR_DAYS;
}

Date date_month_end(Date date, int months) {
    int index = date / 10000 * 12 + date / 100 % 100 - 1 + months;
    int year = index / 12, month = index % 12 + 1;
    return year * 10000 + month * 100 + month_length(year, month);
}

/* Years are counted from March, which puts the leap day last. */
int date_serial(Calendar calendar, Date date) {
    if (calendar == CALENDAR_COUNTER) return date;
    int month = (date / 100 % 100 + 9) % 12, year = date / 10000 - month / 10;
    return 365 * year + year / 4 - year / 100 + year / 400 + (153 * month + 2) / 5 + date % 100 + 1;
}

static int compare_steps(const void *a, const void *b) {
    return *(const int *)a - *(const int *)b;
}

Status date_median_step(Calendar calendar, const Date *dates, size_t count, int *step) {
    SCRATCH(scratch);
    int *steps = NULL;
    TRY(NEW(&scratch, steps, count + 1));
    size_t used = 0;
    for (; used + 1 < count; used++)
        steps[used] = date_serial(calendar, dates[used + 1]) - date_serial(calendar, dates[used]);
    qsort(steps, used, sizeof(int), compare_steps);
    *step = steps[used / 2];
    return OK;
}

DateText history_date_text(Calendar calendar, Date date) {
    DateText out;
    unsigned year = (unsigned)date / 10000, month = (unsigned)date / 100 % 100;
    snprintf(out.text, sizeof(out.text), "%04u-%02u-%02u", year, month, (unsigned)date % 100);
    if (calendar == CALENDAR_MONTHS) out.text[strlen("YYYY-MM")] = '\0';
    if (calendar == CALENDAR_YEARS) out.text[strlen("YYYY")] = '\0';
    if (calendar == CALENDAR_COUNTER) snprintf(out.text, sizeof(out.text), "%d", date);
    return out;
}
