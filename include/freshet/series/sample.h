/* One value at one time, and the marker that ends a series. */
#ifndef FRESHET_SERIES_SAMPLE_H
#define FRESHET_SERIES_SAMPLE_H

#include "freshet/base/time.h"

struct sample {
    millis time;
    double value;
};

/* A borrowed run of samples, with strictly rising times. */
struct samples {
    const struct sample *items;
    size_t count;
};

/* Prometheus's staleness marker is this one NaN, so only its bits can tell it. */
#define SAMPLE_MARKER_BITS UINT64_C(0x7ff0000000000002)

static inline bool sample_is_marker(struct sample sample)
{
    uint64_t bits;
    memcpy(&bits, &sample.value, sizeof bits);
    return bits == SAMPLE_MARKER_BITS;
}

static inline struct sample sample_marker(millis time)
{
    const uint64_t bits = SAMPLE_MARKER_BITS;
    struct sample marker = {.time = time};
    memcpy(&marker.value, &bits, sizeof bits);
    return marker;
}

/* The samples at or before, and strictly after, a time. */
struct samples samples_until(struct samples samples, millis time);
struct samples samples_after(struct samples samples, millis time);

/* There must be one. */
static inline struct sample samples_last(struct samples samples)
{
    return samples.items[samples.count - 1];
}

#define INTERVAL_GAPS 5

/* The median of the last five gaps between real samples, or of as many as there are; else 0. */
millis samples_interval(struct samples samples);

/* Whether two samples this far apart have lost one between them. */
static inline bool samples_is_gap(millis distance, millis interval)
{
    return distance > interval + interval / 2;
}

#endif
