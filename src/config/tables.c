/* Every setting, once. To add one, add its member to settings.h and its row here. */
#include "freshet/config/load.h"

#include "freshet/base/memory.h"

#include "checks.h"
#include "field.h"

/* A key that is spelled like its member, and one that is not. */
#define KEY(owner, member) KEY_AT(#member, owner, member)
#define KEY_AT(name, owner, member) .key = (name), .offset = offsetof(struct owner, member)
#define LIST_OF(value_type) .shape = SHAPE_LIST, .type = &(value_type)
#define RANGE(low, high) .minimum = (low), .maximum = (high)
#define ABOVE(low) .minimum = (low), .excludes_minimum = true
#define CHOICES(names) .type = &choice_type, .choices = (names), .choice_count = COUNT_OF(names)
#define FIELDS(owner, rows)                                                                        \
    .fields = (rows), .field_count = COUNT_OF(rows), .size = sizeof(struct owner)

static const char *const log_levels[] = {
    [LOG_LEVEL_DEBUG] = "debug",
    [LOG_LEVEL_INFO] = "info",
    [LOG_LEVEL_WARN] = "warn",
    [LOG_LEVEL_ERROR] = "error",
};

static const char *const protocols[] = {
    [PROTOCOL_AUTO] = "auto",
    [PROTOCOL_REMOTE_READ] = "remote_read",
    [PROTOCOL_QUERY] = "query",
};

static const char *const aggregations[] = {
    [AGGREGATION_SUM] = "sum", [AGGREGATION_WEIGHTED_SUM] = "weighted_sum",
    [AGGREGATION_AVG] = "avg", [AGGREGATION_MAX] = "max",
    [AGGREGATION_MIN] = "min", [AGGREGATION_COUNT] = "count",
};

static const char *const missing_policies[] = {
    [MISSING_ESTIMATE] = "estimate",
    [MISSING_IGNORE] = "ignore",
};

static const char *const absent_policies[] = {
    [ABSENT_ERROR] = "error",
    [ABSENT_ZERO] = "zero",
};

static const struct field basic_auth_fields[] = {
    {KEY(basic_auth_settings, username), .type = &string_type, .is_required = true,
     .help = "The user's name."},
    {KEY_AT("password", basic_auth_settings, password.value), .type = &secret_type,
     .help = "The user's password."},
    {KEY_AT("password_file", basic_auth_settings, password.file), .type = &path_type,
     .excludes = "password", .help = "A file that holds the password."},
};

static const struct section basic_auth_section = {
    FIELDS(basic_auth_settings, basic_auth_fields),
    .check = check_basic_auth,
};

static const struct section user_section = {
    FIELDS(basic_auth_settings, basic_auth_fields),
    .check = check_user,
};

static const struct field authorization_fields[] = {
    {KEY(authorization_settings, type), .type = &string_type, .preset = "Bearer",
     .help = "The scheme of the Authorization header."},
    {KEY_AT("credentials", authorization_settings, credentials.value), .type = &secret_type,
     .help = "The token."},
    {KEY_AT("credentials_file", authorization_settings, credentials.file), .type = &path_type,
     .excludes = "credentials", .help = "A file that holds the token."},
};

static const struct section authorization_section = {
    FIELDS(authorization_settings, authorization_fields),
    .check = check_authorization,
};

static const struct field client_tls_fields[] = {
    {KEY(client_tls_settings, ca_file), .type = &path_type, .otherwise = "the system's",
     .help = "The authorities that may sign the upstream's certificate, as PEM."},
    {KEY(client_tls_settings, cert_file), .type = &path_type, .needs = "key_file",
     .help = "The client certificate to present, as PEM."},
    {KEY(client_tls_settings, key_file), .type = &path_type, .needs = "cert_file",
     .help = "The client certificate's private key."},
    {KEY(client_tls_settings, server_name), .type = &string_type, .otherwise = "the URL's host",
     .help = "The name that the upstream's certificate must bear."},
    {KEY(client_tls_settings, insecure_skip_verify), .type = &boolean_type, .preset = "false",
     .help = "Accept any certificate."},
};

static const struct section client_tls_section = {
    FIELDS(client_tls_settings, client_tls_fields),
    .check = check_client_tls,
};

static const struct field header_fields[] = {
    {KEY(header_settings, values), LIST_OF(string_type), .help = "The header's values."},
    {KEY(header_settings, secrets), LIST_OF(secret_type), .help = "Values that are never shown."},
    {KEY(header_settings, files), LIST_OF(path_type), .help = "Files that hold one value each."},
};

static const struct section header_section = {
    FIELDS(header_settings, header_fields),
    .check = check_header,
};

static const struct field upstream_fields[] = {
    {KEY(upstream_settings, urls), LIST_OF(url_type),
     .help = "Base URLs of replicas of the same data, in order of preference. Required unless "
             "`remote_write` is on."},
    {KEY(upstream_settings, protocol), CHOICES(protocols), .preset = "auto",
     .help = "How samples are read. `auto` takes remote read where the upstream has it, else the "
             "query API."},
    {KEY(upstream_settings, basic_auth), .section = &basic_auth_section,
     .help = "A user and password for freshet's own reads."},
    {KEY(upstream_settings, authorization), .section = &authorization_section,
     .excludes = "basic_auth", .help = "A token for freshet's own reads."},
    {KEY(upstream_settings, tls_config), .section = &client_tls_section,
     .help = "TLS towards https:// upstreams."},
    {KEY(upstream_settings, http_headers), .section = &header_section, .shape = SHAPE_NAMED,
     .named_size = sizeof(struct header_settings),
     .help = "Extra headers for freshet's own reads, such as X-Scope-OrgID, by name."},
};

const struct section upstream_section = {
    FIELDS(upstream_settings, upstream_fields),
    .is_implied = true,
    .check = check_upstream,
};

static const struct field server_tls_fields[] = {
    {KEY(server_tls_settings, cert_file), .type = &path_type, .is_required = true,
     .help = "freshet's certificate chain, as PEM."},
    {KEY(server_tls_settings, key_file), .type = &path_type, .is_required = true,
     .help = "The certificate's private key."},
    {KEY(server_tls_settings, client_ca_file), .type = &path_type,
     .help = "Callers must present a certificate that one of these authorities signed."},
};

static const struct section server_tls_section = {
    FIELDS(server_tls_settings, server_tls_fields),
};

static const struct field server_fields[] = {
    {KEY(server_settings, tls_config), .section = &server_tls_section, .otherwise = "no TLS",
     .help = "TLS for both the HTTP and the gRPC address."},
    {KEY(server_settings, bearer_tokens), LIST_OF(secret_type), .refuses_empty = true,
     .help = "Tokens that admit a caller."},
    {KEY(server_settings, bearer_token_files), LIST_OF(path_type), .refuses_empty = true,
     .help = "Files that hold one such token each."},
    {KEY(server_settings, basic_auth_users), .section = &user_section, .shape = SHAPE_LIST,
     .refuses_empty = true,
     .help = "Users who are admitted. Each needs a password, which is not hashed."},
};

static const struct section server_section = {
    FIELDS(server_settings, server_fields),
};

static const struct field guard_fields[] = {
    {KEY(guard_settings, max_age), .type = &duration_type, RANGE(0, DAY),
     .otherwise = "4 sample intervals, at least 15s",
     .help = "The oldest sample that may count. 0 is the same as leaving it out."},
    {KEY(guard_settings, ttl), .type = &duration_type, RANGE(SECOND, DAY), .preset = "5m",
     .help = "How long lost series are awaited before a selector's survivors become its whole."},
};

static const struct section guard_section = {
    FIELDS(guard_settings, guard_fields),
    .is_implied = true,
};

static const struct field limits_fields[] = {
    {KEY(limit_settings, series_per_signal), .type = &count_type, RANGE(1, 1e9),
     .preset = "2000000", .help = "A signal with more raw series is refused."},
    {KEY(limit_settings, groups_per_signal), .type = &count_type, RANGE(1, 1e9), .preset = "100000",
     .help = "A signal with more groups is refused."},
    {KEY(limit_settings, guarded_queries), .type = &count_type, RANGE(1, 1e9), .preset = "10000",
     .help = "The most queries that the guard remembers."},
    {KEY(limit_settings, connections), .type = &count_type, RANGE(1, 1e9), .preset = "10000",
     .help = "The most connections from callers at once."},
};

static const struct section limits_section = {
    FIELDS(limit_settings, limits_fields),
    .is_implied = true,
};

static const struct field replicas_fields[] = {
    {KEY(replicas_settings, target), .type = &number_type, ABOVE(0), .is_required = true,
     .help = "The load that one replica should carry."},
    {KEY(replicas_settings, panic_window), .type = &duration_type, RANGE(2 * SECOND, DAY),
     .preset = "6s", .help = "The short window that detects a burst; no longer than `window`."},
    {KEY(replicas_settings, panic_threshold), .type = &number_type, ABOVE(1), .preset = "2",
     .help = "Panic starts when the load on each replica reaches this many times `target`."},
    {KEY(replicas_settings, max_scale_up_rate), .type = &number_type, ABOVE(1), .preset = "1000",
     .help = "The answer is at most this many times the current replicas."},
    {KEY(replicas_settings, current), .type = &selector_type,
     .otherwise = "the backends that count",
     .help = "The ready pods, matched on `by`. Required with `subtract`."},
};

static const struct section replicas_section = {
    FIELDS(replicas_settings, replicas_fields),
};

static const struct field signal_fields[] = {
    {KEY(signal_settings, name), .type = &signal_name_type, .is_required = true,
     .help = "The metric name that queries ask for."},
    {KEY(signal_settings, input), .type = &input_type, .help = "The raw series to aggregate."},
    {KEY(signal_settings, aggregation), CHOICES(aggregations),
     .help = "How backends combine into one value. Required with `input`."},
    {KEY(signal_settings, by), LIST_OF(label_type), .otherwise = "one group",
     .help = "The labels to keep. Each set of their values is a group, with a value of its own."},
    {KEY(signal_settings, backend), LIST_OF(label_type), .refuses_empty = true,
     .otherwise = "each series is one",
     .help = "The labels that identify one backend within a group."},
    {KEY(signal_settings, weight), .type = &selector_type, .needs = "backend", .otherwise = "1",
     .help = "Each backend's replica count. Only for `weighted_sum` and `avg`."},
    {KEY(signal_settings, subtract), .type = &input_type,
     .help = "The part of `input` that another backend has counted already."},
    {KEY(signal_settings, ready), .type = &selector_type, .needs = "backend",
     .help = "A backend counts only while its series here exists and is not 0."},
    {KEY(signal_settings, replica_labels), LIST_OF(label_type),
     .help = "Series that differ only in these labels are copies, and the freshest counts."},
    {KEY(signal_settings, max_age), .type = &duration_type, RANGE(0, DAY),
     .otherwise = "4 sample intervals, at least 15s",
     .help = "The oldest sample that may count. 0 is the same as leaving it out."},
    {KEY(signal_settings, ttl), .type = &duration_type, RANGE(SECOND, DAY), .preset = "5m",
     .help = "How long a series is remembered after it ends or goes overdue."},
    {KEY(signal_settings, min_coverage), .type = &number_type, RANGE(0, 1), .preset = "0.5",
     .help = "The share of known backends, by weight, that must count for an answer."},
    {KEY(signal_settings, missing), CHOICES(missing_policies), .preset = "estimate",
     .help = "Whether a missing backend carries the mean load of the others, or nothing. Only for "
             "`sum` and `weighted_sum`."},
    {KEY(signal_settings, absent), CHOICES(absent_policies), .preset = "error",
     .help = "What having no backend at all means. `zero` suits a workload that scales to zero."},
    {KEY(signal_settings, window), .type = &duration_type, RANGE(2 * SECOND, DAY),
     .otherwise = "none; 60s with `replicas`", .help = "Answer with the mean over this long."},
    {KEY(signal_settings, replicas), .section = &replicas_section,
     .help = "Answer with a replica count, from a stable and a panic window."},
    {KEY(signal_settings, expr), .type = &expression_type,
     .help = "PromQL over other signals, in place of `input`."},
    {KEY(signal_settings, saturation), .type = &number_type, ABOVE(0), .shape = SHAPE_NAMED,
     .named_size = sizeof(struct threshold), .named_offset = offsetof(struct threshold, value),
     .refuses_empty = true,
     .help = "In place of `input`: a threshold for each of some `input` signals with the same "
             "`by`. The value is 100 times the largest ratio of signal to threshold."},
};

const struct section signal_section = {
    FIELDS(signal_settings, signal_fields),
    .check = check_signal,
};

static const struct field settings_fields[] = {
    {KEY(settings, listen), .type = &address_type, .preset = SETTINGS_DEFAULT_LISTEN,
     .help = "Where HTTP is served."},
    {KEY(settings, grpc_listen), .type = &address_type, .otherwise = "off",
     .help = "Where KEDA's external scaler is served."},
    {KEY(settings, log_level), CHOICES(log_levels), .preset = "info",
     .help = "The least severe messages that are logged."},
    {KEY(settings, history), .type = &duration_type, RANGE(SECOND, DAY), .preset = "10m",
     .help = "How far back samples are read at start, and kept. It grows where a window or range "
             "needs more."},
    {KEY(settings, query_timeout), .type = &duration_type, RANGE(10, 10 * MINUTE),
     .preset = "2500ms", .help = "The deadline of an instant query. KEDA gives up at 3s."},
    {KEY(settings, remote_write), .type = &boolean_type, .preset = "false",
     .help = "Accept samples at /api/v1/write."},
    {KEY(settings, upstream), .section = &upstream_section,
     .help = "The Prometheus-compatible servers to read from."},
    {KEY(settings, server), .section = &server_section, .otherwise = "open to all",
     .help = "TLS and authentication for freshet's callers. With any token or user, a caller must "
             "present one."},
    {KEY(settings, guard), .section = &guard_section,
     .help = "The guard on queries that name no signal."},
    {KEY(settings, limits), .section = &limits_section,
     .help = "Bounds on what freshet holds in memory."},
    {KEY(settings, signals), .section = &signal_section, .shape = SHAPE_LIST,
     .help = "The derived series. Each has exactly one of `input`, `expr` and `saturation`; the "
             "last two take only `name` and `absent` beside them."},
};

const struct section settings_section = {
    FIELDS(settings, settings_fields),
};
