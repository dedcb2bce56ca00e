/* Who may come in: the gate's certificates and secrets, and the check of a caller against them. */
#include "gatekeeper.h"

#include "freshet/base/memory.h"

static bool add_token(struct gate_config *config, struct secret token, struct error *error)
{
    struct credential credential = {.scheme = TEXT("Bearer"), .secret = token};
    return credentials_add(&config->credentials, credential, error);
}

static bool load(struct gate_config *config, const struct server_settings *server,
                 struct error *error)
{
    bool is_loaded = true;
    ARRAY_EACH(token, &server->bearer_tokens) {
        is_loaded = is_loaded && add_token(config, (struct secret){.value = *token}, error);
    }
    ARRAY_EACH(file, &server->bearer_token_files) {
        is_loaded = is_loaded && add_token(config, (struct secret){.file = *file}, error);
    }
    ARRAY_EACH(user, &server->basic_auth_users) {
        is_loaded = is_loaded && credentials_add_basic(&config->credentials, user, error);
    }
    if (is_loaded && server->tls_config.cert_file.length > 0) {
        config->tls = tls_server_new(&server->tls_config, error);
        is_loaded = config->tls != NULL;
    }
    return is_loaded;
}

struct gate_config *gate_prepare(const struct settings *settings, struct error *error)
{
    struct gate_config *config = memory_new(1, sizeof *config);
    config->connection_limit = settings->limits.connections;
    config->needs_certificate = settings->server.tls_config.client_ca_file.length > 0;
    if (!load(config, &settings->server, error)) {
        error_prefix(error, "server");
        gate_config_free(config);
        return NULL;
    }
    return config;
}

void gate_config_free(struct gate_config *config)
{
    if (config) {
        SSL_CTX_free(config->tls);
        credentials_free(&config->credentials);
        free(config);
    }
}

static bool check_transport(struct connection *connection, struct error *error)
{
    const struct gate *gate = connection->gate;
    if (gate->config->tls && !connection->tls) {
        return FAIL(error, ERROR_UNAUTHENTICATED, "TLS is now required: connect again with it");
    }
    if (gate->config->needs_certificate && connection->trusted_in != gate->generation) {
        if (!tls_client_is_trusted(gate->config->tls, connection->tls)) {
            return FAIL(error, ERROR_UNAUTHENTICATED,
                        "a client certificate from a trusted CA is required");
        }
        connection->trusted_in = gate->generation;
    }
    return true;
}

static bool check_authorization(struct credentials *credentials, struct text authorization,
                                struct error *error)
{
    bool is_known = credentials->all.count == 0;
    ARRAY_EACH(credential, &credentials->all) {
        is_known |= credential_matches(credential, authorization);
    }
    return is_known || FAIL(error, ERROR_UNAUTHENTICATED, "%s",
                            authorization.length > 0 ? "the credentials are not accepted"
                                                     : "an Authorization header is required");
}

enum caller gate_identify(struct connection *connection, struct text authorization,
                          struct error *error)
{
    struct gate_config *config = connection->gate->config;
    if (!check_transport(connection, error)) {
        /* A new handshake, under the present settings, may go better. */
        connection->is_retiring |= connection->generation != connection->gate->generation;
        return CALLER_REJECTED;
    }
    if (!check_authorization(&config->credentials, authorization, error)) {
        return CALLER_REJECTED;
    }
    bool was_checked = config->needs_certificate || config->credentials.all.count > 0;
    return was_checked ? CALLER_AUTHENTICATED : CALLER_ANONYMOUS;
}

struct text gate_challenge(const struct gate *gate)
{
    ARRAY_EACH(credential, &gate->config->credentials.all) {
        if (credential->username.length > 0) {
            return TEXT("Basic realm=\"freshet\"");
        }
    }
    return TEXT("Bearer realm=\"freshet\"");
}
