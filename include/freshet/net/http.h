/* What HTTP servers and clients have in common. */
#ifndef FRESHET_NET_HTTP_H
#define FRESHET_NET_HTTP_H

#include "freshet/base/array.h"
#include "freshet/base/error.h"

#define HTTP_JSON "application/json"

enum http_method {
    HTTP_GET,
    HTTP_HEAD,
    HTTP_POST,
    HTTP_OTHER, /* only ever received */
};

struct http_header {
    struct text name;
    struct text value;
};

/* In those that this layer hands out, each name and value is followed by a NUL. */
struct http_headers ARRAY(struct http_header);

/* Whether the header has this name, in any letter case. */
bool http_header_is(const struct http_header *header, const char *name);

/* Whether it can be sent: the name is a token, and the value has no control byte but tabs. */
bool http_header_is_valid(const struct http_header *header);

/* Whether it is about one connection or one message's framing, and so is never passed on. */
bool http_header_is_hop_by_hop(const struct http_header *header);

/* Appends a copy, in the arena. */
void http_headers_add(struct arena *arena, struct http_headers *headers, struct http_header header);
void http_headers_add_all(struct arena *arena, struct http_headers *headers,
                          const struct http_headers *more);

/* The first value with this name, or the empty text. */
struct text http_headers_get(const struct http_headers *headers, const char *name);

/* Without the white space around it. */
struct text http_trim(struct text text);

int http_status_of(enum error_kind kind);

#endif
