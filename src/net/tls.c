#include "tls.h"

#include <openssl/err.h>

static bool fail_to_load(const char *what, struct text file, struct error *error)
{
    unsigned long code = ERR_get_error();
    ERR_clear_error();
    const char *reason =
        ERR_SYSTEM_ERROR(code) ? strerror(ERR_GET_REASON(code)) : ERR_reason_error_string(code);
    return FAIL(error, ERROR_INVALID, "cannot use %.*s as %s: %s", TEXT_FORMAT(file), what,
                reason ? reason : "unknown error");
}

static bool load_identity(SSL_CTX *context, struct text certificate, struct text key,
                          struct error *error)
{
    /* Without a passphrase to try, OpenSSL would ask the terminal for that of an encrypted key. */
    SSL_CTX_set_default_passwd_cb_userdata(context, "");
    if (SSL_CTX_use_certificate_chain_file(context, certificate.data) != 1) {
        return fail_to_load("a PEM certificate", certificate, error);
    }
    return (SSL_CTX_use_PrivateKey_file(context, key.data, SSL_FILETYPE_PEM) == 1 &&
            SSL_CTX_check_private_key(context) == 1) ||
           fail_to_load("the certificate's unencrypted PEM key", key, error);
}

static SSL_CTX *load(struct text certificate, struct text key, struct text authority,
                     struct error *error)
{
    ERR_clear_error();
    SSL_CTX *context = SSL_CTX_new(TLS_server_method());
    if (!context) {
        error_format(error, ERROR_SYSTEM, "cannot set up OpenSSL");
        return NULL;
    }
    if ((certificate.length == 0 || load_identity(context, certificate, key, error)) &&
        (authority.length == 0 || SSL_CTX_load_verify_file(context, authority.data) == 1 ||
         fail_to_load("PEM certificates of a CA", authority, error))) {
        return context;
    }
    SSL_CTX_free(context);
    return NULL;
}

static int select_protocol(SSL *session, const unsigned char **selected, unsigned char *length,
                           const unsigned char *offers, unsigned size, void *context)
{
    (void)context;
    for (unsigned at = 0; at < size; at += offers[at] + 1U) {
        if (text_is((struct text){(const char *)offers + at + 1, offers[at]},
                    SSL_get_app_data(session))) {
            *selected = offers + at + 1;
            *length = offers[at];
            return SSL_TLSEXT_ERR_OK;
        }
    }
    return SSL_TLSEXT_ERR_NOACK;
}

SSL_CTX *tls_server_new(const struct server_tls_settings *settings, struct error *error)
{
    SSL_CTX *server =
        load(settings->cert_file, settings->key_file, settings->client_ca_file, error);
    if (!server) {
        return NULL;
    }
    SSL_CTX_set_min_proto_version(server, TLS1_2_VERSION);
    /* No resumption: it would lose the chain that a client is checked by again after a reload. */
    SSL_CTX_set_options(server, SSL_OP_NO_RENEGOTIATION | SSL_OP_NO_TICKET);
    SSL_CTX_set_session_cache_mode(server, SSL_SESS_CACHE_OFF);
    SSL_CTX_set_num_tickets(server, 0);
    SSL_CTX_set_mode(server, SSL_MODE_ENABLE_PARTIAL_WRITE | SSL_MODE_ACCEPT_MOVING_WRITE_BUFFER |
                                 SSL_MODE_RELEASE_BUFFERS);
    SSL_CTX_set_read_ahead(server, 1);
    SSL_CTX_set_alpn_select_cb(server, select_protocol, NULL);
    if (settings->client_ca_file.length > 0) {
        SSL_CTX_set_verify(server, SSL_VERIFY_PEER, NULL);
        /* As in Go, an intermediate CA in the file is trusted without its root. */
        X509_STORE_set_flags(SSL_CTX_get_cert_store(server), X509_V_FLAG_PARTIAL_CHAIN);
    }
    return server;
}

bool tls_check_client(const struct client_tls_settings *settings, struct error *error)
{
    if (settings->cert_file.length == 0 && settings->ca_file.length == 0) {
        return true;
    }
    SSL_CTX *context = load(settings->cert_file, settings->key_file, settings->ca_file, error);
    bool is_usable = context != NULL;
    SSL_CTX_free(context);
    return is_usable;
}

SSL *tls_accept(SSL_CTX *server, int descriptor, const char *protocol)
{
    SSL *session = SSL_new(server);
    if (!session || SSL_set_fd(session, descriptor) != 1) {
        SSL_free(session);
        return NULL;
    }
    SSL_set_app_data(session, protocol);
    SSL_set_accept_state(session);
    return session;
}

bool tls_client_is_trusted(SSL_CTX *server, SSL *session)
{
    X509 *certificate = SSL_get0_peer_certificate(session);
    if (!certificate) {
        return false;
    }
    X509_STORE_CTX *check = X509_STORE_CTX_new();
    bool is_trusted = check &&
                      X509_STORE_CTX_init(check, SSL_CTX_get_cert_store(server), certificate,
                                          SSL_get_peer_cert_chain(session)) == 1 &&
                      X509_STORE_CTX_set_default(check, "ssl_client") == 1 &&
                      X509_verify_cert(check) == 1;
    X509_STORE_CTX_free(check);
    ERR_clear_error();
    return is_trusted;
}
