#include "freshet/ingest/clock.h"

#include <stdlib.h>

/* A shorter step back is within what the ages and schedules absorb. */
#define SETBACK (2 * SECOND)

struct clock clock_start(struct clock_reading reading)
{
    return (struct clock){.offset = reading.wall - reading.boot, .sample_until = TIME_MIN};
}

millis clock_time(struct clock *clock, struct clock_reading reading)
{
    clock->offset = time_max(clock->offset, reading.wall - reading.boot);
    return reading.boot + clock->offset;
}

void clock_observe(struct clock *clock, struct clock_reading reading, millis earliest,
                   millis latest)
{
    millis skew = time_min(time_max(reading.wall, earliest), latest) - reading.wall;
    bool has_sample = reading.boot < clock->sample_until;
    millis most = time_max(latest, reading.wall) - reading.boot;
    if (has_sample && clock->sample_offset > most) {
        most = clock->sample_offset;
        skew = most + reading.boot - reading.wall;
    }
    clock->skew = llabs(skew) > SECOND ? skew : 0;
    clock->setbacks += clock->offset - most > SETBACK;
    clock->offset = time_max(time_min(clock->offset, most), earliest - reading.boot);
}

void clock_observe_sample(struct clock *clock, struct clock_reading reading, millis time)
{
    millis offset = time - reading.boot;
    /* Only a sample from the future is news, and it holds for as long as more like it come. */
    if (time <= reading.wall || time > clock_time(clock, reading) + CLOCK_MOST_AHEAD) {
        return;
    }
    bool has_sample = reading.boot < clock->sample_until;
    clock->sample_offset = has_sample ? time_max(clock->sample_offset, offset) : offset;
    clock->sample_until = reading.boot + CLOCK_MOST_AHEAD;
    clock->offset = time_max(clock->offset, offset);
}
