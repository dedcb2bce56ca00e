/* Instants and durations. Nothing here reads a clock. */
#ifndef FRESHET_BASE_TIME_H
#define FRESHET_BASE_TIME_H

#include "freshet/base/buffer.h"

/* A duration, or an instant counted from the Unix epoch. */
typedef int64_t millis;

#define SECOND ((millis)1000)
#define MINUTE (60 * SECOND)
#define HOUR (60 * MINUTE)
#define DAY (24 * HOUR)

/* Before and after every real instant, with room to add any duration without overflow. */
#define TIME_MIN (-((millis)1 << 60))
#define TIME_MAX ((millis)1 << 60)

static inline millis time_min(millis a, millis b)
{
    return a < b ? a : b;
}

static inline millis time_max(millis a, millis b)
{
    return a > b ? a : b;
}

/* The latest multiple of `step` that is not after `time`. */
static inline millis time_floor(millis time, millis step)
{
    return time - (time % step + step) % step;
}

/* The earliest multiple of `step` that is not before `time`. */
static inline millis time_ceiling(millis time, millis step)
{
    return time_floor(time + step - 1, step);
}

static inline double time_seconds(millis time)
{
    return (double)time / SECOND;
}

/* Rounds to the millisecond. False for NaN, and for more than some 30,000 years. */
bool time_from_seconds(double seconds, millis *time);

/* Prometheus's form: whole numbers of y, w, d, h, m, s and ms, largest first, as in "1m30s". */
bool time_parse_duration(struct text text, millis *duration);

/* RFC 3339, or seconds since the epoch. */
bool time_parse_instant(struct text text, millis *time);

/* As seconds with up to three decimals, such as 1798871230.123 or 4.2. */
void time_write_seconds(struct buffer *out, millis time);

/* For messages: `time_describe(90000).text` is "1m30s", which time_parse_duration() reads. */
struct duration_text {
    char text[48];
};

struct duration_text time_describe(millis duration);

#endif
