#include "freshet/base/memory.h"

#include "checks.h"

#include <ctype.h>
#include <strings.h>

#define MAX_HEADERS 64

/* As HTTP means it: what a header's name or an authorization scheme is made of. */
static bool is_token(struct text text)
{
    for (size_t i = 0; i < text.length; i++) {
        if (!isalnum((unsigned char)text.data[i]) && !strchr("!#$%&'*+-.^_`|~", text.data[i])) {
            return false;
        }
    }
    return text.length > 0;
}

bool check_basic_auth(struct loader *loader, struct place place, void *value)
{
    const struct basic_auth_settings *user = value;
    return !strchr(user->username.data, ':') ||
           REJECT_KEY(loader, place, "username",
                      "cannot hold a colon; put the password in `password` or `password_file`");
}

bool check_user(struct loader *loader, struct place place, void *value)
{
    const struct secret *password = &((struct basic_auth_settings *)value)->password;
    if (!secret_is_set(password)) {
        return REJECT(loader, place, "needs `password` or `password_file`");
    }
    if (password->value.length == 60 && text_starts_with(password->value, "$2")) {
        return REJECT_KEY(loader, place, "password",
                          "looks like a bcrypt hash; give the password itself, best in "
                          "`password_file`");
    }
    return check_basic_auth(loader, place, value);
}

bool check_authorization(struct loader *loader, struct place place, void *value)
{
    const struct authorization_settings *authorization = value;
    if (!is_token(authorization->type)) {
        return REJECT_KEY(loader, place, "type",
                          "expected one word such as Bearer; the token goes in `credentials`");
    }
    if (strcasecmp(authorization->type.data, "basic") == 0) {
        return REJECT_KEY(loader, place, "type", "cannot be Basic; use `basic_auth`");
    }
    if (text_starts_with(authorization->credentials.value, "Bearer ")) {
        return REJECT_KEY(loader, place, "credentials",
                          "remove the word Bearer from its start; `type` adds that");
    }
    return secret_is_set(&authorization->credentials) ||
           REJECT(loader, place, "needs `credentials` or `credentials_file`");
}

bool check_client_tls(struct loader *loader, struct place place, void *value)
{
    const struct client_tls_settings *tls = value;
    return !tls->insecure_skip_verify || tls->ca_file.length == 0 ||
           REJECT_KEY(loader, place, "ca_file",
                      "has no effect with `insecure_skip_verify: true`; keep one of them");
}

bool check_header(struct loader *loader, struct place place, void *value)
{
    static const char *const reserved[] = {
        "Accept-Encoding",     "Connection",        "Content-Encoding",
        "Content-Length",      "Content-Type",      "Host",
        "Keep-Alive",          "Transfer-Encoding", "X-Prometheus-Remote-Read-Version",
        "Proxy-Authorization",
    };
    const struct header_settings *header = value;
    if (!is_token(header->name)) {
        return REJECT(loader, place, "expected a header name of letters, digits and hyphens");
    }
    if (strcasecmp(header->name.data, "Authorization") == 0) {
        return REJECT(loader, place, "set this header with `authorization` or `basic_auth`");
    }
    for (size_t i = 0; i < COUNT_OF(reserved); i++) {
        if (strcasecmp(header->name.data, reserved[i]) == 0) {
            return REJECT(loader, place, "freshet manages this header itself; remove it");
        }
    }
    return header->values.count + header->secrets.count + header->files.count > 0 ||
           REJECT(loader, place, "needs `values`, `secrets` or `files`");
}

bool check_upstream(struct loader *loader, struct place place, void *value)
{
    const struct upstream_settings *upstream = value;
    const struct header_settings *headers = upstream->http_headers.items;
    struct place map = place_of_key(loader, place, "http_headers");
    if (upstream->http_headers.count > MAX_HEADERS) {
        return REJECT(loader, map, "has more than the %d headers allowed", MAX_HEADERS);
    }
    for (size_t i = 0; i < upstream->http_headers.count; i++) {
        for (size_t earlier = 0; earlier < i; earlier++) {
            if (strcasecmp(headers[i].name.data, headers[earlier].name.data) == 0) {
                return REJECT_KEY(loader, map, headers[i].name.data,
                                  "is given twice, as letter case does not count; remove one");
            }
        }
    }
    return true;
}

static bool check_without_upstream(struct loader *loader, struct place root,
                                   const struct settings *settings)
{
    struct place upstream = place_of_key(loader, root, "upstream");
    if (!settings->remote_write) {
        return REJECT_KEY(loader, upstream, "urls",
                          "is required: name a Prometheus here or with --upstream URL, or set "
                          "`remote_write: true` to have samples pushed");
    }
    const char *message = "has no effect without `upstream.urls`; add that, or remove this";
    if (upstream.node) {
        ARRAY_EACH(entry, &upstream.node->entries) {
            if (!text_is(entry->key, "urls")) {
                return REJECT(loader, place_of_entry(loader, upstream, entry), "%s", message);
            }
        }
    }
    return !place_has(root, "guard") || REJECT_KEY(loader, root, "guard", "%s", message);
}

bool check_network(struct loader *loader, struct place root, const struct settings *settings)
{
    const struct address *http = &settings->listen;
    const struct address *grpc = &settings->grpc_listen;
    if (grpc->port != 0 && grpc->port == http->port && text_equal(grpc->host, http->host)) {
        return REJECT_KEY(loader, root, "grpc_listen",
                          "is the same address as `listen`; choose another port");
    }
    if (settings->upstream.urls.count == 0) {
        return check_without_upstream(loader, root, settings);
    }
    ARRAY_EACH(url, &settings->upstream.urls) {
        if (text_starts_with(*url, "https:")) {
            return true;
        }
    }
    /* Whoever wrote TLS settings believes that the connection is encrypted. */
    struct place tls = place_of_key(loader, place_of_key(loader, root, "upstream"), "tls_config");
    return !tls.node || tls.node->entries.count == 0 ||
           REJECT(loader, tls, "has no effect, as no URL is https://; change them, or remove this");
}
