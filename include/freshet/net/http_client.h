/*
 * The HTTP client. It speaks only http and https, follows no redirect, and ignores proxy
 * variables. Callbacks come from the loop, never from within a function of this header, and may
 * start, pause or cancel any transfer.
 */
#ifndef FRESHET_NET_HTTP_CLIENT_H
#define FRESHET_NET_HTTP_CLIENT_H

#include "freshet/config/settings.h"
#include "freshet/net/http.h"
#include "freshet/net/loop.h"

/* What to send. It is copied, so it need not outlive the call that takes it. */
struct http_message {
    enum http_method method;
    struct text target;          /* the URL, percent-encoded; for an upstream, the path and query */
    struct http_headers headers; /* hop-by-hop ones and Accept-Encoding are dropped */
    struct text body;            /* for POST */
    millis timeout;              /* for everything, to the reply's last byte */
    /* A reply up to this size arrives whole. A larger one streams if it can, and fails if not. */
    size_t max_body;
    bool wants_gzip; /* ask for it, and decode it; `max_body` counts decoded bytes */
};

/* Borrowed for the length of a callback. */
struct http_response {
    int status;
    struct http_headers headers;
    millis date;    /* the Date header, or 0 */
    millis waited;  /* from the start of the transfer until the headers came */
    millis elapsed; /* from the start of the transfer until now */
    /* Empty if it was streamed. `done` may keep it, by leaving a zeroed buffer in its place. */
    struct buffer body;
    size_t replica; /* of an upstream: the one that answered */
};

struct http_receiver {
    /* Both or neither. Only for a reply past `max_body`: `begin` once, then all of it as `data`. */
    void (*begin)(void *context, const struct http_response *response);
    void (*data)(void *context, struct text data);
    /*
     * Last and once, unless cancelled; the handle has ended by then. Exactly one argument is NULL.
     * Any status is a response. Errors are ERROR_UPSTREAM, ERROR_TIMEOUT, ERROR_TOO_LARGE, or
     * ERROR_INVALID for a target or header that cannot be sent.
     */
    void (*done)(void *context, struct http_response *response, const struct error *error);
};

struct http_client *http_client_new(struct loop *loop, struct error *error);

/* Cancels the transfers that are left. Not from within a callback. */
void http_client_free(struct http_client *client);

/* `tls` may be NULL, for the system's CAs. `receiver` must outlive the transfer. */
struct http_transfer *http_client_send(struct http_client *client,
                                       const struct http_message *message,
                                       const struct client_tls_settings *tls,
                                       const struct http_receiver *receiver, void *context);

/* Ends it with no further callback. */
void http_transfer_cancel(struct http_transfer *transfer);

/* Holds back `data`, and in time the sender. The timeout keeps running. */
void http_transfer_pause(struct http_transfer *transfer);
void http_transfer_resume(struct http_transfer *transfer);

/* How long it is since the transfer started or last received anything. */
millis http_transfer_silence(const struct http_transfer *transfer);

#endif
