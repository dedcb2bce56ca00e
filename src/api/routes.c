#include "routes.h"

#include <ctype.h>

#define GET (1U << HTTP_GET | 1U << HTTP_HEAD)
#define POST (1U << HTTP_POST)

#define RAW_PREFIX "/raw"

enum access {
    ACCESS_OPEN,     /* to all, even where callers must authenticate */
    ACCESS_LOCAL,    /* freshet's own */
    ACCESS_UPSTREAM, /* the upstream has it too, so it is also there under /raw */
};

static void serve_healthy(struct exchange *exchange)
{
    http_reply(exchange->request, 200, "text/plain", TEXT("freshet is healthy.\n"));
}

static void serve_ready(struct exchange *exchange)
{
    if (exchange->service->is_ready && !exchange->service->is_draining) {
        http_reply(exchange->request, 200, "text/plain", TEXT("freshet is ready.\n"));
    } else {
        exchange_fail(exchange, ERROR_UNAVAILABLE, "freshet is reading its history, or stopping");
    }
}

/* Only what is listed here is reachable: never the upstream's admin or configuration endpoints. */
static const struct route {
    const char *path;
    unsigned methods;
    enum access access;
    void (*serve)(struct exchange *exchange);
} routes[] = {
    {"/api/v1/query", GET | POST, ACCESS_UPSTREAM, serve_query},
    {"/api/v1/query_range", GET | POST, ACCESS_UPSTREAM, serve_query_range},
    {"/api/v1/read", POST, ACCESS_UPSTREAM, serve_read},
    {"/api/v1/series", GET | POST, ACCESS_UPSTREAM, serve_series},
    {"/api/v1/labels", GET | POST, ACCESS_UPSTREAM, serve_labels},
    {LABEL_PREFIX "*" LABEL_SUFFIX, GET | POST, ACCESS_UPSTREAM, serve_label_values},
    {"/api/v1/metadata", GET, ACCESS_UPSTREAM, serve_metadata},
    {"/api/v1/status/buildinfo", GET, ACCESS_UPSTREAM, serve_relay},
    {"/api/v1/query_exemplars", GET | POST, ACCESS_UPSTREAM, serve_relay},
    {"/api/v1/rules", GET, ACCESS_UPSTREAM, serve_relay},
    {"/api/v1/format_query", GET | POST, ACCESS_UPSTREAM, serve_relay},
    {"/api/v1/advise", GET, ACCESS_LOCAL, serve_advise},
    {"/api/v1/write", POST, ACCESS_LOCAL, serve_write},
    {"/api/v1/explain", GET | POST, ACCESS_LOCAL, serve_explain},
    {"/api/v1/overview", GET, ACCESS_LOCAL, serve_overview},
    {"/", GET, ACCESS_LOCAL, serve_page},
    {"/page.css", GET, ACCESS_LOCAL, serve_page},
    {"/page.js", GET, ACCESS_LOCAL, serve_page},
    {"/metrics", GET, ACCESS_LOCAL, serve_metrics},
    {"/-/healthy", GET, ACCESS_OPEN, serve_healthy},
    {"/-/ready", GET, ACCESS_OPEN, serve_ready},
};

/* The name may hold nothing with which the upstream could be led to another path. */
static bool is_label_values(struct text path)
{
    if (!text_starts_with(path, LABEL_PREFIX)) {
        return false;
    }
    const char *name = path.data + strlen(LABEL_PREFIX);
    const char *end = name;
    while (isalnum((unsigned char)*end) || *end == '_' || *end == '-' || *end == ':' ||
           (*end == '.' && end > name)) {
        end++;
    }
    return end > name && strcmp(end, LABEL_SUFFIX) == 0;
}

static const struct route *find_route(struct text path, bool is_raw)
{
    for (const struct route *route = routes; route < routes + COUNT_OF(routes); route++) {
        bool matches =
            route->serve == serve_label_values ? is_label_values(path) : text_is(path, route->path);
        if (matches) {
            return is_raw && route->access != ACCESS_UPSTREAM ? NULL : route;
        }
    }
    return NULL;
}

void routes_handle(struct http_request *request, void *service)
{
    struct arena *arena = http_request_arena(request);
    struct exchange *exchange = arena_alloc(arena, 1, sizeof *exchange);
    *exchange = (struct exchange){service, request, arena, .path = http_request_path(request)};
    bool is_raw = text_starts_with(exchange->path, RAW_PREFIX "/");
    if (is_raw) {
        exchange->path = text_of(exchange->path.data + strlen(RAW_PREFIX));
    }
    const struct route *route = find_route(exchange->path, is_raw);
    if (!route) {
        exchange_fail(exchange, ERROR_NOT_FOUND, "freshet serves no such path");
        return;
    }
    struct error error;
    if (route->access != ACCESS_OPEN) {
        exchange->caller = http_request_caller(request, &error);
    }
    if (exchange->caller == CALLER_REJECTED) {
        http_reply_error(request, &error);
    } else if (!(route->methods & 1U << http_request_method(request))) {
        exchange_refuse_method(exchange, route->methods == GET    ? "GET, HEAD"
                                         : route->methods == POST ? "POST"
                                                                  : "GET, HEAD, POST");
    } else if (is_raw) {
        serve_relay(exchange);
    } else {
        route->serve(exchange);
    }
}
