#include "freshet/series/sample.h"

struct samples samples_until(struct samples samples, millis time)
{
    /* Nearly every question is about the present, which needs no search. */
    if (samples.count == 0 || samples.items[samples.count - 1].time <= time) {
        return samples;
    }
    size_t low = 0;
    size_t high = samples.count - 1;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (samples.items[middle].time <= time) {
            low = middle + 1;
        } else {
            high = middle;
        }
    }
    return (struct samples){samples.items, low};
}

struct samples samples_after(struct samples samples, millis time)
{
    size_t skipped = samples_until(samples, time).count;
    return skipped ? (struct samples){samples.items + skipped, samples.count - skipped} : samples;
}

millis samples_interval(struct samples samples)
{
    millis sorted[INTERVAL_GAPS];
    size_t count = 0;
    millis later = TIME_MAX;
    for (size_t i = samples.count; i-- > 0 && count < INTERVAL_GAPS;) {
        if (sample_is_marker(samples.items[i])) {
            continue;
        }
        if (later != TIME_MAX) {
            millis gap = later - samples.items[i].time;
            size_t place = count++;
            for (; place > 0 && sorted[place - 1] > gap; place--) {
                sorted[place] = sorted[place - 1];
            }
            sorted[place] = gap;
        }
        later = samples.items[i].time;
    }
    return count ? sorted[(count - 1) / 2] : 0;
}
