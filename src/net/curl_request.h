/* Turns a message into the options of a libcurl handle. */
#ifndef FRESHET_NET_CURL_REQUEST_H
#define FRESHET_NET_CURL_REQUEST_H

#include "freshet/net/http_client.h"

#include <curl/curl.h>

/* What libcurl does not copy goes in the arena, which must outlive the transfer. */
bool curl_request_set(CURL *easy, struct arena *arena, const struct http_message *message,
                      const struct client_tls_settings *tls, struct error *error);

#endif
