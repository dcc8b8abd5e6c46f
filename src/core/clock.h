/* Wall time and processor time. */
#pragma once

/* Seconds since the process started, on a clock that never goes back. */
double clock_seconds(void);

/* Seconds that this thread has computed for, which other work on the machine hardly changes. */
double clock_cpu_seconds(void);

/* A signal may end it early. */
void clock_sleep(double seconds);
