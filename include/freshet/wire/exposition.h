/*
 * Appends Prometheus's text exposition format. Characters that Prometheus 2 cannot read in a name
 * become underscores. A label whose name is then taken gets the prefix "exported_".
 */
#ifndef FRESHET_WIRE_EXPOSITION_H
#define FRESHET_WIRE_EXPOSITION_H

#include "freshet/series/labels.h"

#define EXPOSITION_CONTENT_TYPE "text/plain; version=0.0.4; charset=utf-8"

enum exposition_type {
    EXPOSITION_COUNTER,
    EXPOSITION_GAUGE,
    EXPOSITION_HISTOGRAM,
};

/* The HELP and TYPE lines, which go before all the samples of that name. */
void exposition_family(struct buffer *out, struct text name, enum exposition_type type,
                       struct text help);

struct exposition_series {
    struct text name;
    struct labels labels;      /* a __name__ among them is left out */
    const struct label *extra; /* written first; their names are plain and distinct */
    size_t extra_count;
};

void exposition_sample(struct buffer *out, const struct exposition_series *series, double value);

struct exposition_histogram {
    const double *bounds;   /* rising and finite */
    const uint64_t *counts; /* not cumulative; one for each bound, and a last one for the rest */
    size_t bound_count;
    double sum;
};

/* The _bucket, _sum and _count lines. */
void exposition_histogram(struct buffer *out, const struct exposition_series *series,
                          const struct exposition_histogram *histogram);

#endif
