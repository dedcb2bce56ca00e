/*
 * The configuration, checked and with defaults filled in. It never changes once loaded.
 * A query, list or text that was left out is NULL or empty. Every other text is followed by a NUL,
 * so its `data` is a C string or NULL. Paths are ready to open; the files have not been read.
 */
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

/* Given in the configuration or kept in a file, never both. */
struct secret {
    struct text value;
    struct text file;
};

static inline bool secret_is_set(const struct secret *secret)
{
    return secret->value.length > 0 || secret->file.length > 0;
}

struct basic_auth_settings {
    struct text username; /* empty when there is no `basic_auth` */
    struct secret password;
};

struct authorization_settings {
    struct text type; /* such as "Bearer"; empty when there is no `authorization` */
    struct secret credentials;
};

struct client_tls_settings {
    struct text ca_file;
    struct text cert_file; /* set together with `key_file` */
    struct text key_file;
    struct text server_name;
    bool insecure_skip_verify;
};

/* The header is sent once for each value, secret and file. Inline ones hold no control byte. */
struct header_settings {
    struct text name;
    struct texts values;
    struct texts secrets;
    struct texts files;
};

struct upstream_settings {
    struct texts urls; /* without a trailing slash; none only with `remote_write` */
    enum protocol protocol;
    struct basic_auth_settings basic_auth; /* never together with `authorization` */
    struct authorization_settings authorization;
    struct client_tls_settings tls_config;
    struct ARRAY(struct header_settings) http_headers;
};

struct server_tls_settings {
    struct text cert_file; /* set together with `key_file`; empty for plain HTTP */
    struct text key_file;
    struct text client_ca_file; /* when set, callers need a certificate that it signed */
};

/* With any token or user, a caller must present one of them. */
struct server_settings {
    struct server_tls_settings tls_config;
    struct texts bearer_tokens;
    struct texts bearer_token_files; /* one token in each */
    struct ARRAY(struct basic_auth_settings) basic_auth_users;
};

static inline bool server_wants_secret(const struct server_settings *server)
{
    return server->bearer_tokens.count > 0 || server->bearer_token_files.count > 0 ||
           server->basic_auth_users.count > 0;
}

struct guard_settings {
    millis max_age; /* 0: follow each series' sample interval */
    millis ttl;
};

struct address {
    struct text host; /* a name or an IP address, without brackets; empty when switched off */
    uint16_t port;    /* 0: any free one */
};

enum log_level {
    LOG_LEVEL_DEBUG,
    LOG_LEVEL_INFO,
    LOG_LEVEL_WARN,
    LOG_LEVEL_ERROR,
};

struct limit_settings {
    size_t series_per_signal;
    size_t groups_per_signal;
    size_t guarded_queries;
    size_t connections;
};

struct settings {
    struct address listen;
    struct address grpc_listen;
    enum log_level log_level;
    struct upstream_settings upstream;
    struct server_settings server;
    struct guard_settings guard;
    struct limit_settings limits;
    millis history;
    millis query_timeout;
    bool remote_write;
    /* Each comes after the signals that it refers to. */
    struct ARRAY(struct signal_settings) signals;
};

#endif
