/* freshet's own metrics. To add one, add a row; stats.h and /metrics follow from these tables. */
#ifndef FRESHET_NET_STATS_TABLE_H
#define FRESHET_NET_STATS_TABLE_H

/* clang-format off */

/*
 * FAMILY(type, name, label, help) starts a metric, whose `label` may be "". Each ROW(id, value)
 * after it is one series, with that value of the label, and is known to the code as STAT_id.
 */
#define STATS_TABLE(FAMILY, ROW) \
    FAMILY(COUNTER, "freshet_limit_exceeded_total", "limit", "Times that a limit was enforced.") \
        ROW(LIMIT_HEADER_SIZE, "header_size") \
        ROW(LIMIT_BODY_SIZE, "body_size") \
        ROW(LIMIT_BUFFERED_BYTES, "buffered_bytes") \
        ROW(LIMIT_CONNECTIONS, "connections") \
        ROW(LIMIT_DESCRIPTORS, "descriptors") \
        ROW(LIMIT_REQUEST_TIME, "request_time") \
        ROW(LIMIT_IDLE_TIME, "idle_time") \
        ROW(LIMIT_SLOW_READER, "slow_reader") \
        ROW(LIMIT_UPSTREAM_QUEUE, "upstream_queue") \
        ROW(LIMIT_UPSTREAM_REPLY_SIZE, "upstream_reply_size") \
        ROW(LIMIT_GRPC_STREAMS, "grpc_streams") \
        ROW(LIMIT_GRPC_MESSAGE_SIZE, "grpc_message_size") \
        ROW(LIMIT_GRPC_OUTPUT, "grpc_output") \
        ROW(SAMPLES_FROM_FUTURE, "sample_ahead") \
        ROW(LIMIT_DECOMPRESSED_SIZE, "decompressed_size") \
        ROW(LIMIT_QUERY, "query") \
        ROW(LIMIT_RANGE_POINTS, "range_points") \
        ROW(LIMIT_SIGNAL_SIZE, "signal_size") \
        ROW(LIMIT_GUARDED_QUERIES, "guarded_queries") \
        ROW(LIMIT_GUARDED_SERIES, "guarded_series") \
    FAMILY(GAUGE, "freshet_connections", "", "Open connections from callers.") \
        ROW(CONNECTIONS, "") \
    FAMILY(COUNTER, "freshet_http_responses_total", "code", "HTTP replies, by class of status.") \
        ROW(HTTP_2XX, "2xx") \
        ROW(HTTP_3XX, "3xx") \
        ROW(HTTP_4XX, "4xx") \
        ROW(HTTP_5XX, "5xx") \
    FAMILY(GAUGE, "freshet_grpc_streams", "", "Open gRPC calls.") \
        ROW(GRPC_STREAMS, "") \
    FAMILY(COUNTER, "freshet_stream_evaluations_total", "", \
           "Evaluations of a query for all the StreamIsActive calls that share it.") \
        ROW(STREAM_EVALUATIONS, "") \
    FAMILY(COUNTER, "freshet_upstream_requests_total", "outcome", \
           "Requests to a replica of the upstream that it answered, or failed to.") \
        ROW(UPSTREAM_ANSWERED, "answered") \
        ROW(UPSTREAM_FAILED, "failed") \
    FAMILY(COUNTER, "freshet_upstream_failovers_total", "", \
           "Times that a failure made another replica the current one.") \
        ROW(UPSTREAM_FAILOVERS, "") \
    FAMILY(GAUGE, "freshet_upstream_clock_skew_seconds", "", \
           "How far the upstream's clock is ahead of this machine's; 0 within a second.") \
        ROW(CLOCK_SKEW, "") \
    FAMILY(COUNTER, "freshet_reads_total", "outcome", "Reads of raw series for signals.") \
        ROW(READS_GOOD, "good") \
        ROW(READS_FAILED, "failed") \
    FAMILY(COUNTER, "freshet_samples_received_total", "source", \
           "Samples offered to the store, repeats included.") \
        ROW(SAMPLES_READ, "read") \
        ROW(SAMPLES_PUSHED, "write") \
    FAMILY(COUNTER, "freshet_pushed_samples_unmatched_total", "", \
           "Pushed samples left out, because the upstream had not shown their series.") \
        ROW(SAMPLES_UNMATCHED, "") \
    FAMILY(GAUGE, "freshet_series", "", "Raw series in memory for signals, with the upstream's up.") \
        ROW(SERIES, "") \
    FAMILY(GAUGE, "freshet_guard_series", "", "Raw series in memory for guarded queries.") \
        ROW(GUARD_SERIES, "") \
    FAMILY(COUNTER, "freshet_answers_total", "outcome", "Instant queries, by what became of them.") \
        ROW(ANSWERS_SIGNAL, "signal") \
        ROW(ANSWERS_PASSED, "passed") \
        ROW(ANSWERS_HELD, "held") \
        ROW(ANSWERS_REFUSED, "refused") \
        ROW(ANSWERS_UNGUARDED, "unguarded") \
        ROW(ANSWERS_FAILED, "failed") \
    FAMILY(COUNTER, "freshet_reloads_total", "outcome", "Attempts to reload the configuration.") \
        ROW(RELOADS_APPLIED, "applied") \
        ROW(RELOADS_REJECTED, "rejected") \
    FAMILY(GAUGE, "freshet_config_ok", "", "1 unless the last attempt to reload was rejected.") \
        ROW(CONFIG_OK, "")

/* The same for histograms: FAMILY(name, label, help, bounds...), and HISTOGRAM_id. */
#define HISTOGRAMS_TABLE(FAMILY, ROW) \
    FAMILY("freshet_decision_age_seconds", "channel", \
           "Age of the data behind each answer that a scaler could act on.", \
           0.25, 1, 2.5, 5, 10, 15, 20, 30, 45, 60, 120, 300) \
        ROW(DECISION_HTTP, "http") \
        ROW(DECISION_GRPC, "grpc") \
        ROW(DECISION_STREAM, "stream") \
    FAMILY("freshet_upstream_request_duration_seconds", "lane", \
           "Time that the upstream took to answer, queueing aside.", \
           0.001, 0.005, 0.025, 0.1, 0.25, 0.5, 1, 2.5, 10, 60) \
        ROW(UPSTREAM_OWN, "own") \
        ROW(UPSTREAM_INSTANT, "instant") \
        ROW(UPSTREAM_SLOW, "slow")

/* clang-format on */

#endif
