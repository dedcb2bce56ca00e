#include "curl_request.h"

#include "freshet/net/limits.h"

/* Connections are renewed now and then, to follow changes of address and of certificates. */
#define CONNECTION_LIFETIME_SECONDS 300L

/* libcurl only reads its lists, so they can live in the arena. */
struct list {
    struct curl_slist *first;
    struct curl_slist *last;
};

static void append(struct arena *arena, struct list *list, char *line)
{
    struct curl_slist *node = arena_alloc(arena, 1, sizeof *node);
    node->data = line;
    *(list->last ? &list->last->next : &list->first) = node;
    list->last = node;
}

static bool list_headers(struct arena *arena, const struct http_message *message, struct list *list,
                         struct error *error)
{
    ARRAY_EACH(header, &message->headers) {
        if (!http_header_is_valid(header)) {
            return FAIL(error, ERROR_INVALID, "a header holds a character that HTTP forbids");
        }
        if (!http_header_is_hop_by_hop(header) && !http_header_is(header, "Accept-Encoding")) {
            /* To libcurl, "Name:" removes a header and "Name;" is an empty one. */
            struct text value = http_trim(header->value);
            append(arena, list,
                   arena_printf(arena, "%.*s%s%.*s", TEXT_FORMAT(header->name),
                                value.length > 0 ? ": " : ";", TEXT_FORMAT(value)));
        }
    }
    append(arena, list, "Expect:");
    /* libcurl would call the body a form, and the upstream read parameters that we did not. */
    if (http_headers_get(&message->headers, "Content-Type").length == 0) {
        append(arena, list, "Content-Type:");
    }
    return true;
}

static const char *url_part(struct arena *arena, CURLU *url, CURLUPart part)
{
    char *value = NULL;
    curl_url_get(url, part, &value, CURLU_DEFAULT_PORT);
    const char *copy = arena_copy(arena, text_of(value)).data;
    curl_free(value);
    return copy;
}

/* libcurl verifies the URL's host. So the URL gets the name, and is sent to the real host. */
static void set_server_name(CURL *easy, struct arena *arena, const char *target, const char *name,
                            struct list *headers)
{
    CURLU *url = curl_url();
    curl_url_set(url, CURLUPART_URL, target, CURLU_PATH_AS_IS);
    const char *host = url_part(arena, url, CURLUPART_HOST);
    const char *port = url_part(arena, url, CURLUPART_PORT);
    struct list route = {0};
    append(arena, &route, arena_printf(arena, "::%s:%s", host, port));
    append(arena, headers,
           strcmp(port, "443") == 0 ? arena_printf(arena, "Host: %s", host)
                                    : arena_printf(arena, "Host: %s:%s", host, port));
    bool is_renamed = curl_url_set(url, CURLUPART_HOST, name, 0) == CURLUE_OK;
    curl_easy_setopt(easy, CURLOPT_URL, is_renamed ? url_part(arena, url, CURLUPART_URL) : "");
    curl_easy_setopt(easy, CURLOPT_CONNECT_TO, route.first);
    curl_url_cleanup(url);
}

/* libcurl reuses a connection or a session only for a transfer with the same options as these. */
static void set_tls(CURL *easy, const struct client_tls_settings *tls)
{
    if (tls->ca_file.length > 0) {
        curl_easy_setopt(easy, CURLOPT_CAINFO, tls->ca_file.data);
        curl_easy_setopt(easy, CURLOPT_CAPATH, NULL);
        /* It would otherwise go on trusting the file's old content for a day. */
        curl_easy_setopt(easy, CURLOPT_CA_CACHE_TIMEOUT, 0L);
    }
    if (tls->cert_file.length > 0) {
        curl_easy_setopt(easy, CURLOPT_SSLCERT, tls->cert_file.data);
        curl_easy_setopt(easy, CURLOPT_SSLKEY, tls->key_file.data);
        curl_easy_setopt(easy, CURLOPT_KEYPASSWD, "");
    }
    if (tls->insecure_skip_verify) {
        curl_easy_setopt(easy, CURLOPT_SSL_VERIFYPEER, 0L);
        curl_easy_setopt(easy, CURLOPT_SSL_VERIFYHOST, 0L);
    }
}

static void set_policy(CURL *easy)
{
    curl_easy_setopt(easy, CURLOPT_PROTOCOLS_STR, "http,https");
    curl_easy_setopt(easy, CURLOPT_PROXY, "");
    curl_easy_setopt(easy, CURLOPT_PATH_AS_IS, 1L);
    curl_easy_setopt(easy, CURLOPT_NOSIGNAL, 1L);
    /* A cancelled name lookup is left to end by itself, rather than waited for. */
    curl_easy_setopt(easy, CURLOPT_QUICK_EXIT, 1L);
    /* Under HTTP/2, a paused transfer would go on filling memory. */
    curl_easy_setopt(easy, CURLOPT_HTTP_VERSION, (long)CURL_HTTP_VERSION_1_1);
    curl_easy_setopt(easy, CURLOPT_MAXLIFETIME_CONN, CONNECTION_LIFETIME_SECONDS);
    /* curl fills this up to a hundred times in one turn of the loop. */
    curl_easy_setopt(easy, CURLOPT_BUFFERSIZE, (long)(16 * KIB));
    curl_easy_setopt(easy, CURLOPT_USERAGENT, "freshet");
}

bool curl_request_set(CURL *easy, struct arena *arena, const struct http_message *message,
                      const struct client_tls_settings *tls, struct error *error)
{
    struct list headers = {0};
    if (!list_headers(arena, message, &headers, error)) {
        return false;
    }
    struct text target = arena_copy(arena, message->target);
    if (strlen(target.data) != target.length) {
        return FAIL(error, ERROR_INVALID, "the URL holds a NUL byte");
    }
    set_policy(easy);
    curl_easy_setopt(easy, CURLOPT_URL, target.data);
    if (tls) {
        set_tls(easy, tls);
        if (tls->server_name.length > 0 && strncasecmp(target.data, "https:", 6) == 0) {
            set_server_name(easy, arena, target.data, tls->server_name.data, &headers);
        }
    }
    curl_easy_setopt(easy, CURLOPT_HTTPHEADER, headers.first);
    if (message->wants_gzip) {
        curl_easy_setopt(easy, CURLOPT_ACCEPT_ENCODING, "gzip");
    }
    if (message->method == HTTP_HEAD) {
        curl_easy_setopt(easy, CURLOPT_NOBODY, 1L);
    } else if (message->method == HTTP_POST) {
        curl_easy_setopt(easy, CURLOPT_POSTFIELDSIZE_LARGE, (curl_off_t)message->body.length);
        curl_easy_setopt(easy, CURLOPT_POSTFIELDS, arena_copy(arena, message->body).data);
    }
    return true;
}
