/* The HTTP endpoints. Each owns its request until it has replied. */
#ifndef FRESHET_API_ROUTES_H
#define FRESHET_API_ROUTES_H

#include "caller.h"
#include "state.h"

#define LABEL_PREFIX "/api/v1/label/"
#define LABEL_SUFFIX "/values"

/* A request that has been routed. It lives in the request's arena. */
struct exchange {
    struct service *service;
    struct http_request *request;
    struct arena *arena;
    enum caller caller;
    struct text path; /* without the prefix /raw */
};

void routes_handle(struct http_request *request, void *service);

/* The fields of the body, if it is a form, and then those of the URL. It replies if it fails. */
bool exchange_form(struct exchange *exchange, struct form *form);

/* The request as it goes to the upstream, without the caller's identity. */
struct http_message exchange_message(struct exchange *exchange);

/* For what is answered from signals. It replies if the caller names another tenant. */
bool exchange_check_tenant(struct exchange *exchange);

/* The same test without a reply, for where signals are only added to something else. */
bool exchange_is_own_tenant(struct exchange *exchange);

void exchange_fail(struct exchange *exchange, enum error_kind kind, const char *message);
void exchange_refuse_method(struct exchange *exchange, const char *allowed);

/* Copies the upstream's headers to the reply, and gives the content type, or NULL. */
const char *exchange_copy_headers(struct exchange *exchange, const struct http_headers *headers);

void serve_query(struct exchange *exchange);
void serve_query_range(struct exchange *exchange);
void serve_read(struct exchange *exchange);
void serve_write(struct exchange *exchange);
void serve_series(struct exchange *exchange);
void serve_labels(struct exchange *exchange);
void serve_label_values(struct exchange *exchange);
void serve_metadata(struct exchange *exchange);
void serve_advise(struct exchange *exchange);
void serve_metrics(struct exchange *exchange);
void serve_explain(struct exchange *exchange);
void serve_overview(struct exchange *exchange);
void serve_page(struct exchange *exchange);

/* metrics.c: one line on what a signal is. */
const char *signal_help(const struct signal_settings *settings, struct arena *arena);

/* relay.c: passes the request on, and streams the reply back unchanged. */
void serve_relay(struct exchange *exchange);

/* The same, but a successful reply is edited whole. With no upstream, `empty` is edited. */
struct amendment {
    bool (*edit)(struct amendment *amendment, struct buffer *out, struct text body,
                 struct error *error);
    struct text empty;
    bool is_local; /* the upstream has nothing to add, and is not asked */
};

void relay_amended(struct exchange *exchange, struct amendment *amendment);

#endif
