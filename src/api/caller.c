#include "caller.h"

#include "freshet/base/memory.h"

#include <strings.h>

/* About the body or the way to freshet, so wrong for any request made in the caller's name. */
static const char *const local_headers[] = {
    "Host", "Content-Type", "Content-Encoding", "Accept-Encoding", "Expect", "Grpc-",
    "If-",  "Range",
};

/* These say nothing of who is asking, and some differ with each request. */
static const char *const incidental_headers[] = {
    "User-Agent",
    "Accept",
    "Cache-Control",
    "Pragma",
    "Referer",
    "Sec-",
    "Priority",
    "Via",
    "Traceparent",
    "Tracestate",
    "Baggage",
    "B3",
    "X-B3-",
    "X-Envoy-",
    "X-Datadog-",
    "X-Request-Id",
    "X-Amzn-Trace-Id",
    "Uber-Trace-Id",
    "L5d-",
    "X-Cloud-Trace-Context",
    "X-Correlation-Id",
};

static const char *const tenant_words[] = {"tenant", "orgid", "org-id", "accountid", "projectid"};

static bool starts_with_any(struct text name, const char *const *prefixes, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        if (strncasecmp(name.data, prefixes[i], strlen(prefixes[i])) == 0) {
            return true;
        }
    }
    return false;
}

static bool names_tenant(const struct http_header *header)
{
    for (size_t i = 0; i < COUNT_OF(tenant_words); i++) {
        if (strcasestr(header->name.data, tenant_words[i])) {
            return true;
        }
    }
    return false;
}

static struct text extra_parameters(const struct form *form, struct arena *arena)
{
    static const char *const own[] = {"query", "time", "timeout", "stats", "limit"};
    struct buffer encoded = {0};
    ARRAY_EACH(field, form) {
        size_t i = 0;
        while (i < COUNT_OF(own) && !text_is(field->name, own[i])) {
            i++;
        }
        if (i == COUNT_OF(own)) {
            form_encode(&encoded, field->name, field->value);
        }
    }
    return arena_take(arena, &encoded);
}

struct identity caller_identity(const struct settings *settings, enum caller caller,
                                const struct http_headers *headers, const struct form *form,
                                struct arena *arena)
{
    bool is_proof_ours = server_wants_secret(&settings->server);
    struct identity identity = {.uses_credentials = caller == CALLER_AUTHENTICATED};
    ARRAY_EACH(header, headers) {
        if (!http_header_is_hop_by_hop(header) &&
            !starts_with_any(header->name, local_headers, COUNT_OF(local_headers)) &&
            !(is_proof_ours && http_header_is(header, "Authorization"))) {
            ARENA_PUSH(arena, &identity.headers, *header);
        }
    }
    identity.parameters = form ? extra_parameters(form, arena) : TEXT("");
    return identity;
}

bool caller_check_tenant(struct upstream *upstream, const struct http_headers *headers,
                         struct arena *arena, struct error *error)
{
    const struct http_headers configured = upstream_headers(upstream, arena);
    ARRAY_EACH(own, &configured) {
        ARRAY_EACH(given, headers) {
            if (names_tenant(own) && http_header_is(given, own->name.data) &&
                !text_equal(given->value, own->value)) {
                return FAIL(error, ERROR_FORBIDDEN,
                            "the header %s names another tenant than the one that this freshet "
                            "reads; use that tenant's own freshet",
                            own->name.data);
            }
        }
    }
    return true;
}

struct text caller_configured_tenant(struct upstream *upstream, struct arena *arena)
{
    const struct http_headers configured = upstream_headers(upstream, arena);
    const char *tenant = "";
    ARRAY_EACH(own, &configured) {
        if (names_tenant(own)) {
            tenant = arena_printf(arena, "%s%s\n", tenant, own->value.data);
        }
    }
    return text_of(tenant);
}

void caller_write_scope(struct buffer *out, const struct identity *identity)
{
    /* Neither headers nor encoded parameters can hold a line break. */
    buffer_add_byte(out, identity->uses_credentials ? 'L' : 'O');
    buffer_add(out, identity->parameters);
    ARRAY_EACH(header, &identity->headers) {
        if (!starts_with_any(header->name, incidental_headers, COUNT_OF(incidental_headers))) {
            buffer_add_byte(out, '\n');
            buffer_add(out, header->name);
            buffer_add_byte(out, ':');
            buffer_add(out, header->value);
        }
    }
    buffer_add_string(out, "\n\n");
}

struct identity caller_copy(const struct identity *identity, struct arena *arena)
{
    struct identity copy = {identity->uses_credentials,
                            .parameters = arena_copy(arena, identity->parameters)};
    http_headers_add_all(arena, &copy.headers, &identity->headers);
    return copy;
}
