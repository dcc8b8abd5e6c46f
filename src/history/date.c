#include "history/date.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <time.h>

enum { NAMED = 0, FIRST_YEAR = 1000, LAST_YEAR = 2999 };

static const char DIGITS[] = "0123456789";

typedef struct {
    int32_t value[3];
    size_t digits[3]; /* NAMED for a month's name */
    size_t count;
    int16_t minute;
} DateParts;

/* English, German, French, Spanish, Italian, Portuguese and Dutch. */
static const char *const MONTH_NAMES[] = {
    " january januar jänner janvier enero gennaio janeiro januari",
    " february februar février fevrier febrero febbraio fevereiro februari",
    " march märz mrz mars marzo março maart mrt",
    " april avril abril aprile",
    " may mai mayo maggio maio mei",
    " june juni juin junio giugno junho",
    " july juli juillet julio luglio julho",
    " august août aout agosto augustus",
    " september septembre septiembre settembre setembro",
    " october oktober octobre octubre ottobre outubro",
    " november novembre noviembre novembro",
    " december dezember décembre decembre diciembre dicembre dezembro"};

/* 0 unless the text starts the names of just one month. */
static int month_number(const char *text, size_t length) {
    int found = 0;
    for (int month = 1; month <= 12 && length >= 3; month++)
        for (const char *at = MONTH_NAMES[month - 1]; at; at = strchr(at + 1, ' ')) {
            if (strncasecmp(text, at + 1, length) != 0) continue;
            if (found && found != month) return 0;
            found = month;
        }
    return found;
}

/* Passes the first of `marks` that the text starts with. A null ends them. */
static bool skip_one(const char **text, const char *const *marks) {
    for (; *marks; marks++) {
        if (strncasecmp(*text, *marks, strlen(*marks)) != 0) continue;
        *text += strlen(*marks);
        return true;
    }
    return false;
}

static size_t count_letters(const char *text) {
    size_t length = 0;
    while (isalpha((unsigned char)text[length]) || (unsigned char)text[length] >= 0x80) length++;
    return length;
}

static bool take_part(const char **text, DateParts *parts) {
    static const char *const UNITS[] = {"年", "月", "日", "년", "월", "일",
                                        "st", "nd", "rd", "th", NULL};
    size_t digits = strspn(*text, DIGITS), length = digits ? digits : count_letters(*text);
    if (digits > 8 || (!digits && !month_number(*text, length))) return false;
    parts->digits[parts->count] = digits;
    parts->value[parts->count++] =
        digits ? (int32_t)strtol(*text, NULL, 10) : month_number(*text, length);
    *text += length;
    if (digits && count_letters(*text)) skip_one(text, UNITS);
    return true;
}

bool date_is_clock_time(const char *text) {
    size_t digits = strspn(text, DIGITS);
    return digits >= 1 && digits <= 2 && text[digits] == ':' &&
           isdigit((unsigned char)text[digits + 1]);
}

static bool take_time(const char *text, DateParts *parts) {
    size_t lead = strspn(text, "T, ");
    if (!lead || !date_is_clock_time(text + lead)) return false;
    char *colon = NULL;
    long hour = strtol(text + lead, &colon, 10);
    parts->minute = (int16_t)(60 * hour + strtol(colon + 1, NULL, 10) % 60);
    return true;
}

static bool split(const char *text, DateParts *parts) {
    static const char *const WEEKDAYS[] = {"mon", "tue", "wed", "thu", "fri", "sat", "sun", NULL};
    if (*text >= 'A' && skip_one(&text, WEEKDAYS)) {
        text += count_letters(text);
        text += strspn(text, "., ");
    }
    while (parts->count < 3 && take_part(&text, parts)) {
        if (!*text || take_time(text, parts) || (parts->count == 3 && !strcmp(text, ".")))
            return true;
        bool monthly = parts->count == 1 && parts->digits[0] == 4 && strchr("mM", *text) &&
                       isdigit((unsigned char)text[1]);
        text += monthly ? 1 : strspn(text, "-/., ");
    }
    return false;
}

/* POSIX's rule for two digits. */
static int full_year(int year) {
    return year + (year < 69 ? 2000 : 1900);
}

static WrittenDate day_of(int year, int month, int day) {
    return (WrittenDate){.part = {year, month, day}, .form = FORM_DAY};
}

static WrittenDate month_of(int year, int month) {
    return (WrittenDate){.part = {year, month}, .form = FORM_MONTH};
}

static WrittenDate from_three(const int32_t *value, const size_t *digits) {
    if (digits[0] == 4) return day_of(value[0], value[1], value[2]);
    if (digits[2] != 2 && digits[2] != 4) return (WrittenDate){0};
    int year = digits[2] == 2 ? full_year(value[2]) : value[2];
    if (digits[0] == NAMED) return day_of(year, value[0], value[1]);
    if (digits[1] == NAMED) return day_of(year, value[1], value[0]);
    return (WrittenDate){.part = {value[0], value[1], value[2]},
                         .form = FORM_UNORDERED,
                         .short_year = digits[2] == 2};
}

WrittenDate date_of_unix(int64_t seconds) {
    time_t time = seconds;
    struct tm parts;
    if (!gmtime_r(&time, &parts)) return (WrittenDate){0};
    WrittenDate written = day_of(1900 + parts.tm_year, 1 + parts.tm_mon, parts.tm_mday);
    written.minute = (int16_t)(60 * parts.tm_hour + parts.tm_min);
    return written;
}

/* Unix times are in seconds or in a thousandth, millionth or billionth of one. */
static WrittenDate from_number(const char *text, size_t digits) {
    if (digits > 19) return (WrittenDate){0};
    int64_t value = strtoll(text, NULL, 10);
    for (; digits > 10; digits -= 3) value /= 1000;
    if (digits > 8) return date_of_unix(value);
    int whole = (int)value;
    if (digits == 8) return day_of(whole / 10000, whole / 100 % 100, whole % 100);
    if (digits == 6) return month_of(whole / 100, whole % 100);
    return (WrittenDate){.part = {whole}, .form = FORM_COUNTER};
}

/* 2019Q1, 2019-Q1 or Q1 2019 stands as the quarter's last month. */
static WrittenDate from_quarter(const char *text, const char *mark) {
    const char *year = mark == text ? mark + 2 + strspn(mark + 2, "-/ ") : text;
    const char *end = mark == text ? year + 4 : mark + 2;
    if (strspn(year, DIGITS) != 4 || *end || mark > text + 5) return (WrittenDate){0};
    return month_of((int)strtol(year, NULL, 10), 3 * (mark[1] - '0'));
}

/* In 2019.01 to 2019.12, a spreadsheet writes October as 2019.1. */
static WrittenDate from_two(const char *text, const int32_t *value, const size_t *digits) {
    if (digits[0] == 4 && text[4] == '.' && (digits[1] == 2 || value[1] == 1))
        return month_of(value[0], digits[1] == 2 ? value[1] : 10);
    if (digits[0] && digits[1] && (digits[0] != 2 || digits[1] != 4) && strpbrk(text, ".,"))
        return (WrittenDate){0};
    if (digits[0] == 4) return month_of(value[0], value[1]);
    if (digits[1] == 4) return month_of(value[1], value[0]);
    if (digits[0] == NAMED && digits[1] == 2) return month_of(full_year(value[1]), value[0]);
    return (WrittenDate){0};
}

WrittenDate date_scan(const char *text) {
    size_t digits = strspn(text, DIGITS);
    const char *rest = text + digits, *quarter = strpbrk(text, "Qq");
    if (digits > 4 && *rest == '.') rest += 1 + strspn(rest + 1, "0");
    if (digits && !*rest) return from_number(text, digits);
    if (quarter && quarter[1] >= '1' && quarter[1] <= '4') return from_quarter(text, quarter);
    DateParts parts = {0};
    if (!split(text, &parts) || (parts.count == 1 && parts.digits[0] != 8)) return (WrittenDate){0};
    WrittenDate written = parts.count == 3   ? from_three(parts.value, parts.digits)
                          : parts.count == 2 ? from_two(text, parts.value, parts.digits)
                                             : from_number(text, digits);
    written.minute = parts.minute;
    return written;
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
