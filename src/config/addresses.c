/* Listen addresses and upstream URLs. Either may hold a password by mistake, so none is shown. */
#include "freshet/base/memory.h"

#include "field.h"

#include <ctype.h>
#include <strings.h>

#define DIGITS "0123456789"
#define NAME_BYTES DIGITS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ._-"

struct authority {
    struct text host; /* without brackets; may be empty */
    long port;        /* -1: none */
    const char *rest;
};

/* Reads [HOST][:PORT] from the start of a string. */
static bool parse_authority(const char *string, struct authority *authority)
{
    bool is_bracketed = *string == '[';
    const char *host = string + is_bracketed;
    size_t length = strspn(host, is_bracketed ? NAME_BYTES ":%" : NAME_BYTES);
    if (is_bracketed && (host[length] != ']' || !memchr(host, ':', length))) {
        return false;
    }
    *authority = (struct authority){{host, length}, -1, host + length + is_bracketed};
    if (*authority->rest != ':') {
        return true;
    }
    const char *port = authority->rest + 1;
    size_t digits = strspn(port, DIGITS);
    authority->port = strtol(port, NULL, 10);
    authority->rest = port + digits;
    return digits > 0 && authority->port <= UINT16_MAX;
}

static bool parse_address(struct loader *loader, struct place place, const struct field *field,
                          void *value)
{
    struct authority authority;
    if (!parse_authority(place.node->text.data, &authority) || authority.port < 0 ||
        *authority.rest) {
        return REJECT(loader, place, "expected %s", field->type->expected);
    }
    struct text host = authority.host.length > 0 ? authority.host : TEXT("0.0.0.0");
    *(struct address *)value =
        (struct address){arena_copy(&loader->loaded->arena, host), (uint16_t)authority.port};
    return true;
}

static bool check_url_path(struct loader *loader, struct place place, struct text path)
{
    static const char *const endpoints[] = {
        "/api/v1/query", "/api/v1/query_range", "/api/v1/read", "/api/v1/write", "/api/v1",
        "/graph",
    };
    for (size_t i = 0; i < COUNT_OF(endpoints); i++) {
        size_t length = strlen(endpoints[i]);
        if (path.length >= length &&
            text_is((struct text){path.data + path.length - length, length}, endpoints[i])) {
            return REJECT(loader, place, "expected the server's base URL; remove %s from its end",
                          endpoints[i]);
        }
    }
    for (size_t i = 0; i < path.length; i++) {
        if (!isgraph((unsigned char)path.data[i])) {
            return REJECT(loader, place, "the URL's path must be ASCII; percent-encode it");
        }
    }
    return true;
}

static bool parse_url(struct loader *loader, struct place place, const struct field *field,
                      void *value)
{
    const char *url = place.node->text.data;
    if (strchr(url, '@')) {
        return REJECT(loader, place,
                      "a URL must not hold credentials, which would reach logs; move them to "
                      "`upstream.basic_auth`");
    }
    const char *scheme = strncasecmp(url, "https://", 8) == 0 ? "https://" : "http://";
    if (strncasecmp(url, scheme, strlen(scheme)) != 0) {
        return REJECT(loader, place, "a URL must start with http:// or https://");
    }
    if (strpbrk(url, ", ")) {
        return REJECT(loader, place,
                      "a URL holds no comma or space; write several as [a, b], or repeat the flag");
    }
    if (strpbrk(url, "?#")) {
        return REJECT(loader, place, "expected the server's base URL; remove ? or # and the rest");
    }
    const char *host = url + strlen(scheme);
    struct authority authority;
    if (!parse_authority(host, &authority) || authority.host.length == 0 || authority.port == 0 ||
        (*authority.rest && *authority.rest != '/')) {
        return REJECT(loader, place, "the host or port is malformed; expected %s",
                      field->type->expected);
    }
    struct text path = text_of(authority.rest);
    while (path.length > 0 && path.data[path.length - 1] == '/') {
        path.length--;
    }
    int length = (int)(path.data + path.length - host);
    *(struct text *)value =
        text_of(arena_printf(&loader->loaded->arena, "%s%.*s", scheme, length, host));
    return check_url_path(loader, place, path);
}

const struct value_type address_type = {
    .name = "address",
    .expected = "HOST:PORT with a port up to 65535, such as 127.0.0.1:9490, 0.0.0.0:9490 or "
                "'[::1]:9490'",
    .json_type = "string",
    .json_pattern = ":[0-9]+$",
    .size = sizeof(struct address),
    .parse = parse_address,
};

const struct value_type url_type = {
    .name = "URL",
    .expected = "a URL such as http://prometheus:9090",
    .json_type = "string",
    .json_pattern = "^https?://[^@?#, ]+$",
    .storage = STORAGE_TEXT,
    .size = sizeof(struct text),
    .parse = parse_url,
};
