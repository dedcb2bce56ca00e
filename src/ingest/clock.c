#include "freshet/ingest/clock.h"

#include <stdlib.h>

/* A shorter step back is within what the ages and schedules absorb. */
#define SETBACK (2 * SECOND)

/* A sample that arrives within this long of being taken is on time. */
#define DELIVERY_TIME (10 * SECOND)

struct clock clock_start(struct clock_reading reading)
{
    millis offset = reading.wall - reading.boot;
    return (struct clock){.offset = offset, .upstream_offset = offset, .pinned_until = TIME_MIN};
}

millis clock_time(struct clock *clock, struct clock_reading reading)
{
    clock->offset = time_max(clock->offset, reading.wall - reading.boot);
    return reading.boot + clock->offset;
}

millis clock_earliest_time(const struct clock *clock, struct clock_reading reading)
{
    return time_min(reading.wall, reading.boot + clock->upstream_offset);
}

void clock_observe_date(struct clock *clock, struct clock_reading reading, millis earliest,
                        millis latest)
{
    millis upstream_time = time_min(time_max(reading.wall, earliest), latest);
    clock->upstream_offset = upstream_time - reading.boot;

    millis now = time_max(clock_time(clock, reading), earliest);
    millis most = time_max(latest, reading.wall);
    if (now > most && reading.boot < clock->pinned_until) {
        upstream_time = now;
    } else if (now > most) {
        clock->setbacks += now - most > SETBACK;
        now = most;
    }
    clock->offset = now - reading.boot;
    millis skew = upstream_time - reading.wall;
    clock->skew = llabs(skew) > SECOND ? skew : 0;
}

/* `expected` is the latest timestamp that the clocks known so far would explain. */
static void follow_sample(struct clock *clock, struct clock_reading reading, millis time,
                          millis expected)
{
    millis now = clock_time(clock, reading);
    if (time < now - DELIVERY_TIME || time > now + CLOCK_MOST_AHEAD) {
        return;
    }
    clock->offset = time_max(now, time) - reading.boot;
    if (time > expected + SECOND) {
        clock->pinned_until = reading.boot + CLOCK_MOST_AHEAD;
    }
}

void clock_observe_sample(struct clock *clock, struct clock_reading reading, millis time)
{
    follow_sample(clock, reading, time,
                  time_max(reading.wall, reading.boot + clock->upstream_offset));
}

void clock_observe_sender(struct clock *clock, struct clock_reading reading, millis time)
{
    follow_sample(clock, reading, time, reading.wall);
    if (time >= reading.wall - DELIVERY_TIME && time <= clock_time(clock, reading)) {
        millis sender_time = time_max(time, reading.wall);
        clock_observe_date(clock, reading, sender_time, sender_time);
    }
}
