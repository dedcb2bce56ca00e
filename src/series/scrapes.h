/* The seconds in which the upstream scraped any target, as far back as its samples are kept. */
#ifndef FRESHET_SERIES_SCRAPES_H
#define FRESHET_SERIES_SCRAPES_H

#include "freshet/series/sample.h"

/* A zeroed one knows of none, and has no room until scrapes_reserve(). */
struct scrapes {
    int64_t *ring; /* each second that had a scrape, at its remainder */
    size_t capacity;
};

/* Only the first call has an effect. */
void scrapes_reserve(struct scrapes *scrapes, millis history);
void scrapes_free(struct scrapes *scrapes);

void scrapes_add(struct scrapes *scrapes, struct samples samples, millis now);
void scrapes_inherit(struct scrapes *scrapes, const struct scrapes *old);

/* Whether a silence longer than `interval` ended at `time`, or less than `interval` before it. */
bool scrapes_resumed_at(const struct scrapes *scrapes, millis interval, millis time);

/* The second of the last scrape until a time, or TIME_MIN if none is known. */
millis scrapes_last(const struct scrapes *scrapes, millis time);

#endif
