/* Reads the JSON replies of an upstream's query API. Safe on any thread. */
#ifndef FRESHET_WIRE_QUERY_DECODE_H
#define FRESHET_WIRE_QUERY_DECODE_H

#include "freshet/series/batch.h"

struct query_decode_options {
    bool nan_is_marker; /* VictoriaMetrics shows a staleness marker as "NaN" */
    size_t keep_last;   /* if not 0, only so many of each series' newest samples are kept */
};

/*
 * Decodes a whole matrix or vector reply into an empty batch, which stays empty on failure. A
 * vector's element becomes one sample. Series that hold only native histograms are left out and
 * counted. Anything but a complete success, a reply with warnings included, is ERROR_UPSTREAM.
 */
bool query_decode_batch(struct text body, const struct query_decode_options *options,
                        struct batch *batch, size_t *histogram_series, struct error *error);

enum query_result_type {
    QUERY_RESULT_VECTOR,
    QUERY_RESULT_MATRIX,
    QUERY_RESULT_SCALAR,
    QUERY_RESULT_STRING,
};

struct query_summary {
    enum query_result_type type;
    size_t count;    /* of elements; a scalar or a string is one */
    bool has_value;  /* the result is a scalar, or a vector of exactly one float */
    double value;    /* set with has_value */
    millis time;     /* likewise: the time of the evaluation */
    bool is_partial; /* the reply has warnings, or says that it is partial */
};

/* Fails with ERROR_UPSTREAM unless the body is a well-formed success. */
bool query_decode_summary(struct text body, struct query_summary *summary, struct error *error);

/* For messages: the "error" member of a JSON body, or else its start; one printable line. */
struct body_excerpt {
    char text[320];
};

struct body_excerpt query_decode_excerpt(struct text body);

#endif
