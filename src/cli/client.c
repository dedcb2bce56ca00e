#include "client.h"

#include "columns.h"
#include "freshet/net/credential.h"
#include "freshet/net/http_client.h"
#include "freshet/net/limits.h"

#include <strings.h>

#define TIMEOUT (30 * SECOND)
#define LARGEST_REPLY (256 * MIB)

struct request {
    const struct client_options *options;
    struct credentials credentials;
    struct arena arena;
    struct buffer url;
    struct http_headers headers;
    struct loop *loop;
    int status; /* 0 without a reply */
    struct buffer body;
    struct error error;
};

static bool check_options(const struct client_options *options, struct error *error)
{
    if (strchr(options->url, '@')) {
        return FAIL(error, ERROR_INVALID,
                    "--url must not hold credentials; use --user and --password-file");
    }
    if ((strncasecmp(options->url, "http://", 7) != 0 &&
         strncasecmp(options->url, "https://", 8) != 0) ||
        strpbrk(options->url, "?# ")) {
        return FAIL(error, ERROR_INVALID,
                    "--url takes a base URL, such as http://" SETTINGS_DEFAULT_LISTEN);
    }
    if (!options->user != !options->password_file) {
        return FAIL(error, ERROR_INVALID, "--user and --password-file go together");
    }
    if (!options->cert_file != !options->key_file) {
        return FAIL(error, ERROR_INVALID, "--cert-file and --key-file go together");
    }
    return !options->user || !options->token_file ||
           FAIL(error, ERROR_INVALID, "give --token-file or --user, not both");
}

static bool split(const char *flag, struct text pair, struct form_field *field, struct error *error)
{
    const char *equals = strchr(pair.data, '=');
    if (!equals || equals == pair.data) {
        return FAIL(error, ERROR_INVALID, "--%s takes NAME=VALUE", flag);
    }
    *field = (struct form_field){{pair.data, (size_t)(equals - pair.data)}, text_of(equals + 1)};
    return true;
}

static bool write_url(struct request *request, const char *path, const struct form *form)
{
    struct text base = text_of(request->options->url);
    while (base.data[base.length - 1] == '/') {
        base.length--;
    }
    buffer_printf(&request->url, "%.*s%s?", TEXT_FORMAT(base), path);
    for (size_t i = 0; form && i < form->count; i++) {
        form_encode(&request->url, form->items[i].name, form->items[i].value);
    }
    ARRAY_EACH(pair, &request->options->parameters) {
        struct form_field field;
        if (!split("param", *pair, &field, &request->error)) {
            return false;
        }
        form_encode(&request->url, field.name, field.value);
    }
    return true;
}

static bool read_credentials(struct request *request)
{
    const struct client_options *options = request->options;
    if (options->user) {
        const struct basic_auth_settings basic = {text_of(options->user),
                                                  {.file = text_of(options->password_file)}};
        return credentials_add_basic(&request->credentials, &basic, &request->error);
    }
    const struct credential bearer = {TEXT("Authorization"), TEXT("Bearer"),
                                      .secret.file = text_of(options->token_file)};
    return !options->token_file || credentials_add(&request->credentials, bearer, &request->error);
}

static bool list_headers(struct request *request)
{
    ARRAY_EACH(credential, &request->credentials.all) {
        http_headers_add(&request->arena, &request->headers,
                         (struct http_header){credential->header, buffer_text(&credential->value)});
    }
    ARRAY_EACH(pair, &request->options->headers) {
        struct form_field field;
        if (!split("header", *pair, &field, &request->error)) {
            return false;
        }
        http_headers_add(&request->arena, &request->headers,
                         (struct http_header){field.name, field.value});
    }
    return true;
}

static void on_done(void *context, struct http_response *response, const struct error *error)
{
    struct request *request = context;
    if (response) {
        request->status = response->status;
        request->body = response->body;
        response->body = (struct buffer){0};
    } else {
        request->error = *error;
        error_prefix(&request->error, "no answer from %s (see --url)", request->options->url);
    }
    loop_stop(request->loop);
}

static bool fetch(struct request *request)
{
    static const struct http_receiver receiver = {.done = on_done};
    const struct client_options *options = request->options;
    const struct client_tls_settings tls = {.ca_file = text_of(options->ca_file),
                                            .cert_file = text_of(options->cert_file),
                                            .key_file = text_of(options->key_file)};
    const struct http_message message = {HTTP_GET, buffer_text(&request->url), request->headers,
                                         .timeout = TIMEOUT, .max_body = LARGEST_REPLY};
    request->loop = loop_new(&request->error);
    if (!request->loop) {
        return false;
    }
    struct http_client *client = http_client_new(request->loop, &request->error);
    if (client) {
        http_client_send(client, &message, &tls, &receiver, request);
        loop_run(request->loop);
        http_client_free(client);
    }
    loop_free(request->loop);
    return request->status != 0;
}

static bool check_reply(struct request *request, const cJSON *reply)
{
    const char *cause = client_string(reply, "error");
    if (request->status == 200 && client_member(reply, "data")) {
        return true;
    }
    if (!*cause) {
        return FAIL(&request->error, ERROR_UPSTREAM,
                    "%s answered with status %d, and not as freshet does; see --url",
                    request->options->url, request->status);
    }
    struct buffer printable = {0};
    columns_escape(&printable, text_of(cause));
    error_format(&request->error, ERROR_UPSTREAM, "status %d: %s%s", request->status,
                 printable.data,
                 request->status == 401 ? "; see --token-file, --user and --cert-file" : "");
    buffer_free(&printable);
    return false;
}

static int print_reply(struct request *request, client_printer *print)
{
    struct text body = buffer_text(&request->body);
    cJSON *reply = cJSON_ParseWithLength(body.data, body.length);
    struct buffer out = {0};
    bool is_good = check_reply(request, reply);
    if (is_good && print) {
        print(&out, client_member(reply, "data"));
    } else if (is_good) {
        buffer_add(&out, http_trim(body));
        buffer_add_byte(&out, '\n');
    }
    cJSON_Delete(reply);
    return is_good ? command_print(&out) : command_fail(EXIT_FAILURE, &request->error);
}

int client_run(const struct options *options, const char *path, const struct form *form,
               client_printer *print)
{
    struct request request = {.options = &options->client};
    int status;
    if (!check_options(request.options, &request.error) || !write_url(&request, path, form) ||
        !read_credentials(&request) || !list_headers(&request)) {
        status = command_fail(EXIT_USAGE, &request.error);
    } else if (!fetch(&request)) {
        status = command_fail(EXIT_FAILURE, &request.error);
    } else {
        status = print_reply(&request, options->json ? NULL : print);
    }
    credentials_free(&request.credentials);
    arena_free(&request.arena);
    buffer_free(&request.url);
    buffer_free(&request.body);
    return status;
}

const cJSON *client_member(const cJSON *object, const char *key)
{
    return cJSON_GetObjectItemCaseSensitive(object, key);
}

const char *client_string(const cJSON *object, const char *key)
{
    const char *string = cJSON_GetStringValue(client_member(object, key));
    return string ? string : "";
}

double client_number(const cJSON *object, const char *key)
{
    return cJSON_GetNumberValue(client_member(object, key));
}
