/* Dates as files write them. */
#pragma once

#include "history/history.h"

/* A date's numbers in the order written, before the order of day and month is known. */
typedef struct {
    int32_t part[3];
    uint8_t form; /* a DateForm */
    bool short_year;
    int16_t minute; /* of the day, which only tells rows apart */
} WrittenDate;

typedef enum {
    FORM_NONE,
    FORM_DAY,       /* year, month, day */
    FORM_UNORDERED, /* 01/02/2024 or 01/02/24 */
    FORM_MONTH,     /* year, month */
    FORM_COUNTER,
} DateForm;

WrittenDate date_scan(const char *text);
WrittenDate date_of_unix(int64_t seconds);

/* Whether the text starts as 16:00 does. */
bool date_is_clock_time(const char *text);

/* The date, or -1 if there is none such. */
Date date_resolve(WrittenDate written, DateOrder order);

Calendar date_calendar(WrittenDate written);

/* The last day of the month that is `months` after this date's. */
Date date_month_end(Date date, int months);

/* Days since a fixed Monday; a counter's own value. */
int date_serial(Calendar calendar, Date date);

/* The median step between rising dates, as a difference of serials. */
Status date_median_step(Calendar calendar, const Date *dates, size_t count, int *step);
