/*
 * The upstream: its replicas, its credentials, and how much is asked of it at once. Callbacks
 * follow the rules of http_client.h.
 */
#ifndef FRESHET_NET_UPSTREAM_H
#define FRESHET_NET_UPSTREAM_H

#include "freshet/net/http_client.h"

/* Each has its own bound on running requests and its own queue, so none can starve another. */
enum lane {
    LANE_OWN,     /* freshet's own reads */
    LANE_INSTANT, /* instant queries, and the guard's reads beside them */
    LANE_SLOW,    /* dashboards and the rest */
    LANE_COUNT,
};

struct upstream_request {
    /* Its `target` starts with "/". Time in the queue counts against its timeout. */
    struct http_message message;
    enum lane lane;
    /*
     * Adds the configured authorization, http_headers and client certificate. They replace headers
     * of the same name in the message. Without this, only the message's headers are sent.
     */
    bool uses_credentials;
    /* Goes to `replica` and no other. Otherwise it goes to the current one, and fails over. */
    bool is_pinned;
    size_t replica;
};

struct replica_status {
    struct text url;
    bool is_healthy;      /* its latest request did not fail */
    millis last_answer;   /* by loop_wall_time(); 0 for never */
    millis last_failure;  /* likewise */
    struct error failure; /* the latest one */
};

/*
 * The first step of starting or reloading. It checks that certificates and secrets can be read,
 * and changes nothing. The result does not refer to `settings`.
 */
struct upstream_config *upstream_prepare(const struct upstream_settings *settings,
                                         struct error *error);
void upstream_config_free(struct upstream_config *config); /* one not committed; or NULL */

/* Takes over `config`, also when it fails. */
struct upstream *upstream_new(struct loop *loop, struct upstream_config *config,
                              struct error *error);

/* Cancels the calls that are left. Not from within a callback. */
void upstream_free(struct upstream *upstream);

/*
 * Takes over `config`. A URL that stays keeps its health, and stays current. Calls already made
 * finish under the old configuration, and their `replica` counts in the old list of URLs.
 */
void upstream_commit(struct upstream *upstream, struct upstream_config *config);

/*
 * A replica fails by being unreachable, cutting its reply, answering 502, 503 or 504, or staying
 * silent for its share of the timeout while another answers. When all fail, the receiver gets the
 * last such reply, or else an error. A full queue is ERROR_UNAVAILABLE.
 */
struct upstream_call *upstream_send(struct upstream *upstream,
                                    const struct upstream_request *request,
                                    const struct http_receiver *receiver, void *context);

/* Ends it with no further callback. */
void upstream_cancel(struct upstream_call *call);

/* For a reply that is streaming. */
void upstream_pause(struct upstream_call *call);
void upstream_resume(struct upstream_call *call);

/* The configured http_headers as they are now, in the arena: for comparing tenants. */
struct http_headers upstream_headers(struct upstream *upstream, struct arena *arena);

/* Replicas are numbered as in `urls`. A status is valid until the next commit. */
size_t upstream_replica_count(const struct upstream *upstream);
const struct replica_status *upstream_replica(const struct upstream *upstream, size_t replica);

/* One that fails gives way to another, and becomes current again only if that fails or by this. */
size_t upstream_current(const struct upstream *upstream);
void upstream_set_current(struct upstream *upstream, size_t replica);

/* Told of each answer that has a Date, before its receiver. It must not call the upstream. */
typedef void upstream_date_hook(void *context, const struct http_response *response);
void upstream_on_date(struct upstream *upstream, upstream_date_hook *hook, void *context);

#endif
