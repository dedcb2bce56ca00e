/* The configuration, checked and with defaults filled in. It never changes once loaded. */
#ifndef FRESHET_CONFIG_SETTINGS_H
#define FRESHET_CONFIG_SETTINGS_H

#include "freshet/promql/query.h"

enum aggregation {
    AGGREGATION_NONE, /* the signal is an `expr` or a `saturation` */
    AGGREGATION_SUM,
    AGGREGATION_WEIGHTED_SUM,
    AGGREGATION_AVG,
    AGGREGATION_MAX,
    AGGREGATION_MIN,
    AGGREGATION_COUNT,
};

enum missing_policy {
    MISSING_ESTIMATE,
    MISSING_IGNORE,
};

enum absent_policy {
    ABSENT_ERROR,
    ABSENT_ZERO,
};

struct replicas_settings {
    double target; /* 0 when the signal has no `replicas` */
    millis panic_window;
    double panic_threshold;
    double max_scale_up_rate;
    struct promql_query *current;
};

struct threshold {
    struct text signal;
    double value;
};

/* A query or list that was left out is NULL or empty. Every text here is followed by a NUL. */
struct signal_settings {
    struct text name;
    /* Equal for two signals, across reloads too, exactly when all their settings are. */
    uint64_t fingerprint;

    /* Exactly one of these three is set. */
    struct promql_query *input;
    struct promql_query *expr;
    struct ARRAY(struct threshold) saturation;

    enum aggregation aggregation;
    struct texts by;
    struct texts backend;
    struct texts replica_labels;
    struct promql_query *weight;
    struct promql_query *subtract;
    struct promql_query *ready;
    millis max_age; /* 0: follow each series' sample interval */
    millis ttl;
    double min_coverage;
    enum missing_policy missing;
    enum absent_policy absent;
    millis window; /* 0: none */
    struct replicas_settings replicas;
};

enum protocol {
    PROTOCOL_AUTO,
    PROTOCOL_REMOTE_READ,
    PROTOCOL_QUERY,
};

struct upstream_settings {
    struct texts urls; /* without a trailing slash; none only with `remote_write` */
    enum protocol protocol;
};

struct limit_settings {
    size_t series_per_signal;
    size_t groups_per_signal;
    size_t guarded_queries;
    size_t connections;
};

struct settings {
    struct upstream_settings upstream;
    struct limit_settings limits;
    millis history;
    millis query_timeout;
    bool remote_write;
    /* Each comes after the signals that it refers to. */
    struct ARRAY(struct signal_settings) signals;
};

#endif
