/* Certificates, and the server's side of TLS. */
#ifndef FRESHET_NET_TLS_H
#define FRESHET_NET_TLS_H

#include "freshet/config/settings.h"

#include <openssl/ssl.h>

/* A client's certificate is verified if it gives one, but is not demanded. */
SSL_CTX *tls_server_new(const struct server_tls_settings *settings, struct error *error);

/* Whether the files can be used. libcurl reads them again for each connection. */
bool tls_check_client(const struct client_tls_settings *settings, struct error *error);

/* `protocol` is the one to agree to in ALPN, and must outlive the session. May return NULL. */
SSL *tls_accept(SSL_CTX *server, int descriptor, const char *protocol);

/* Whether the client gave a certificate that `server`, which may be newer than it, trusts. */
bool tls_client_is_trusted(SSL_CTX *server, SSL *session);

#endif
