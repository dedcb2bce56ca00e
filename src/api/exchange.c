#include "freshet/wire/query_encode.h"
#include "routes.h"

#include <strings.h>

bool exchange_form(struct exchange *exchange, struct form *form)
{
    struct http_request *request = exchange->request;
    struct error error;
    *form = (struct form){0};
    bool has_body = false;
    if (http_request_method(request) == HTTP_POST) {
        struct text type = http_request_header(request, "Content-Type");
        has_body = type.length > 0 &&
                   strncasecmp(type.data, FORM_CONTENT_TYPE, strlen(FORM_CONTENT_TYPE)) == 0;
    }
    if ((has_body && !form_decode(exchange->arena, http_request_body(request), form, &error)) ||
        !form_decode(exchange->arena, http_request_query(request), form, &error)) {
        http_reply_error(request, &error);
        return false;
    }
    return true;
}

struct http_message exchange_message(struct exchange *exchange)
{
    static const char *const about_body[] = {"Content-Type", "Content-Encoding"};
    struct http_request *request = exchange->request;
    struct text query = http_request_query(request);
    struct text path = exchange->path;
    char *target = arena_alloc(exchange->arena, path.length + query.length + 2, 1);
    char *end = mempcpy(target, path.data, path.length);
    if (query.length > 0) {
        *end++ = '?';
        end = mempcpy(end, query.data, query.length);
    }
    struct http_message message = {HTTP_GET, .target = {target, (size_t)(end - target)}};
    if (http_request_method(request) != HTTP_POST) {
        return message;
    }
    message.method = HTTP_POST;
    message.body = http_request_body(request);
    for (size_t i = 0; i < COUNT_OF(about_body); i++) {
        struct text value = http_request_header(request, about_body[i]);
        if (value.length > 0) {
            ARENA_PUSH(exchange->arena, &message.headers,
                       (struct http_header){text_of(about_body[i]), value});
        }
    }
    return message;
}

static bool check_tenant(struct exchange *exchange, struct error *error)
{
    const struct http_headers headers = http_request_headers(exchange->request);
    return caller_check_tenant(exchange->service->reader.upstream, &headers, exchange->arena,
                               error);
}

bool exchange_is_own_tenant(struct exchange *exchange)
{
    struct error ignored;
    return check_tenant(exchange, &ignored);
}

bool exchange_check_tenant(struct exchange *exchange)
{
    struct error error;
    if (!check_tenant(exchange, &error)) {
        http_reply_error(exchange->request, &error);
        return false;
    }
    return true;
}

void exchange_fail(struct exchange *exchange, enum error_kind kind, const char *message)
{
    struct error error;
    error_format(&error, kind, "%s", message);
    http_reply_error(exchange->request, &error);
}

void exchange_refuse_method(struct exchange *exchange, const char *allowed)
{
    struct error error;
    error_format(&error, ERROR_INVALID, "this path takes only %s", allowed);
    http_add_header(exchange->request, "Allow", text_of(allowed));
    struct buffer body = {0};
    query_encode_error(&body, &error);
    http_reply(exchange->request, 405, HTTP_JSON, buffer_text(&body));
    buffer_free(&body);
}

const char *exchange_copy_headers(struct exchange *exchange, const struct http_headers *headers)
{
    const char *content_type = NULL;
    ARRAY_EACH(header, headers) {
        if (http_header_is(header, "Content-Type")) {
            content_type = header->value.data;
        } else {
            http_add_header(exchange->request, header->name.data, header->value);
        }
    }
    return content_type;
}
