/* Wall time. */
#pragma once

/* Seconds since the process started, on a clock that never goes back. */
double clock_seconds(void);

/* A signal may end it early. */
void clock_sleep(double seconds);
