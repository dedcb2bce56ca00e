#include "scrapes.h"

#include "freshet/base/memory.h"

#include <stdlib.h>

void scrapes_reserve(struct scrapes *scrapes, millis history)
{
    if (!scrapes->ring) {
        scrapes->capacity = (size_t)(history / SECOND) + 1;
        scrapes->ring = memory_new(scrapes->capacity, sizeof *scrapes->ring);
    }
}

void scrapes_free(struct scrapes *scrapes)
{
    free(scrapes->ring);
}

static int64_t *slot_of(const struct scrapes *scrapes, int64_t second)
{
    return &scrapes->ring[(size_t)second % scrapes->capacity];
}

static void add_second(struct scrapes *scrapes, int64_t second)
{
    int64_t *slot = slot_of(scrapes, second);
    *slot = second > *slot ? second : *slot;
}

void scrapes_add(struct scrapes *scrapes, struct samples samples, millis now)
{
    for (size_t i = 0; i < samples.count; i++) {
        if (!sample_is_marker(samples.items[i])) {
            add_second(scrapes, time_min(samples.items[i].time, now) / SECOND);
        }
    }
}

void scrapes_inherit(struct scrapes *scrapes, const struct scrapes *old)
{
    for (size_t i = 0; i < old->capacity; i++) {
        add_second(scrapes, old->ring[i]);
    }
}

millis scrapes_last(const struct scrapes *scrapes, millis time)
{
    int64_t latest = time / SECOND;
    for (int64_t second = latest; latest - second < (int64_t)scrapes->capacity; second--) {
        if (*slot_of(scrapes, second) == second) {
            return second * SECOND;
        }
    }
    return TIME_MIN;
}

bool scrapes_resumed_at(const struct scrapes *scrapes, millis interval, millis time)
{
    /* Jitter can move a scrape into the next second. */
    int64_t longest_pause = (interval + SECOND - 1) / SECOND + 1;
    int64_t earliest = (time - interval) / SECOND;
    int64_t later = time / SECOND;
    for (int64_t second = later - 1; later >= earliest; second--) {
        /* Nothing is known beyond the ring, which also bounds the search. */
        if (later - second > longest_pause || later - second > (int64_t)scrapes->capacity) {
            return true;
        }
        later = *slot_of(scrapes, second) == second ? second : later;
    }
    return false;
}
