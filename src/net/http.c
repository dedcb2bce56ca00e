#include "freshet/net/http.h"

#include "freshet/base/memory.h"

#include <ctype.h>
#include <strings.h>

static bool is_named(const struct http_header *header, struct text name)
{
    return name.length > 0 && header->name.length == name.length &&
           strncasecmp(header->name.data, name.data, name.length) == 0;
}

bool http_header_is(const struct http_header *header, const char *name)
{
    return is_named(header, text_of(name));
}

bool http_header_is_valid(const struct http_header *header)
{
    for (size_t i = 0; i < header->name.length; i++) {
        unsigned char byte = (unsigned char)header->name.data[i];
        if (!isalnum(byte) && (byte == '\0' || !strchr("-_!#$%&'*+.^`|~", byte))) {
            return false;
        }
    }
    for (size_t i = 0; i < header->value.length; i++) {
        unsigned char byte = (unsigned char)header->value.data[i];
        if ((byte < ' ' && byte != '\t') || byte == 0x7f) {
            return false;
        }
    }
    return header->name.length > 0;
}

bool http_header_is_hop_by_hop(const struct http_header *header)
{
    const struct text names[] = {
        TEXT("Connection"),
        TEXT("Content-Length"),
        TEXT("Expect"),
        TEXT("Keep-Alive"),
        TEXT("Proxy-Authorization"),
        TEXT("Proxy-Connection"),
        TEXT("Host"),
        TEXT("Transfer-Encoding"),
        TEXT("TE"),
        TEXT("Trailer"),
        TEXT("Upgrade"),
    };
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        if (is_named(header, names[i])) {
            return true;
        }
    }
    return false;
}

void http_headers_add(struct arena *arena, struct http_headers *headers, struct http_header header)
{
    header = (struct http_header){arena_copy(arena, header.name), arena_copy(arena, header.value)};
    ARENA_PUSH(arena, headers, header);
}

void http_headers_add_all(struct arena *arena, struct http_headers *headers,
                          const struct http_headers *more)
{
    ARRAY_EACH(header, more) {
        http_headers_add(arena, headers, *header);
    }
}

struct text http_headers_get(const struct http_headers *headers, const char *name)
{
    ARRAY_EACH(header, headers) {
        if (http_header_is(header, name)) {
            return header->value;
        }
    }
    return TEXT("");
}

int http_status_of(enum error_kind kind)
{
    static const int statuses[] = {
        [ERROR_INVALID] = 400,         [ERROR_UNSUPPORTED] = 422, [ERROR_TOO_LARGE] = 413,
        [ERROR_UNAUTHENTICATED] = 401, [ERROR_FORBIDDEN] = 403,   [ERROR_NOT_FOUND] = 404,
        [ERROR_UNAVAILABLE] = 503,     [ERROR_UPSTREAM] = 502,    [ERROR_TIMEOUT] = 504,
        [ERROR_SYSTEM] = 500,
    };
    return statuses[kind];
}

struct text http_trim(struct text text)
{
    while (text.length > 0 && isspace((unsigned char)text.data[0])) {
        text = (struct text){text.data + 1, text.length - 1};
    }
    while (text.length > 0 && isspace((unsigned char)text.data[text.length - 1])) {
        text.length--;
    }
    return text;
}
