#include "upstream_config.h"

#include "freshet/base/memory.h"
#include "freshet/net/log.h"
#include "freshet/net/stats.h"
#include "tls.h"

static bool add_replica(struct upstream_config *config, struct text url, struct error *error)
{
    url = arena_copy(&config->arena, url);
    const char *authority = strstr(url.data, "//");
    if (authority && authority[2 + strcspn(authority + 2, "/@")] == '@') {
        return FAIL(error, ERROR_INVALID,
                    "a user and password in a URL would serve every caller: use basic_auth");
    }
    ARENA_PUSH(&config->arena, &config->replicas,
               (struct replica_status){.url = url, .is_healthy = true});
    return true;
}

enum origin {
    ORIGIN_VALUE,
    ORIGIN_SECRET,
    ORIGIN_FILE
};

static bool add_values(struct credentials *headers, struct text name, const struct texts *texts,
                       enum origin origin, struct error *error)
{
    ARRAY_EACH(text, texts) {
        struct credential credential = {.header = name, .is_public = origin == ORIGIN_VALUE};
        *(origin == ORIGIN_FILE ? &credential.secret.file : &credential.secret.value) = *text;
        if (!credentials_add(headers, credential, error)) {
            return false;
        }
    }
    return true;
}

static bool add_headers(struct upstream_config *config, const struct upstream_settings *settings,
                        struct error *error)
{
    struct credentials *headers = &config->headers;
    ARRAY_EACH(header, &settings->http_headers) {
        if (!add_values(headers, header->name, &header->values, ORIGIN_VALUE, error) ||
            !add_values(headers, header->name, &header->secrets, ORIGIN_SECRET, error) ||
            !add_values(headers, header->name, &header->files, ORIGIN_FILE, error)) {
            return false;
        }
    }
    config->http_header_count = headers->all.count;
    if (settings->basic_auth.username.length > 0) {
        return credentials_add_basic(headers, &settings->basic_auth, error);
    }
    struct credential authorization = {
        .header = TEXT("Authorization"),
        .scheme = settings->authorization.type,
        .secret = settings->authorization.credentials,
    };
    return authorization.scheme.length == 0 || credentials_add(headers, authorization, error);
}

static bool load(struct upstream_config *config, const struct upstream_settings *settings,
                 struct error *error)
{
    ARRAY_EACH(url, &settings->urls) {
        if (!add_replica(config, *url, error)) {
            return false;
        }
    }
    const struct client_tls_settings *tls = &settings->tls_config;
    config->anonymous_tls = (struct client_tls_settings){
        .ca_file = arena_copy(&config->arena, tls->ca_file),
        .server_name = arena_copy(&config->arena, tls->server_name),
        .insecure_skip_verify = tls->insecure_skip_verify,
    };
    config->tls = config->anonymous_tls;
    config->tls.cert_file = arena_copy(&config->arena, tls->cert_file);
    config->tls.key_file = arena_copy(&config->arena, tls->key_file);
    return tls_check_client(&config->tls, error) && add_headers(config, settings, error);
}

struct upstream_config *upstream_prepare(const struct upstream_settings *settings,
                                         struct error *error)
{
    struct upstream_config *config = memory_new(1, sizeof *config);
    config->references = 1;
    if (!load(config, settings, error)) {
        error_prefix(error, "upstream");
        upstream_config_free(config);
        return NULL;
    }
    return config;
}

void upstream_config_free(struct upstream_config *config)
{
    if (config && --config->references == 0) {
        credentials_free(&config->headers);
        arena_free(&config->arena);
        free(config);
    }
}

void upstream_config_inherit(struct upstream_config *config, const struct upstream_config *old)
{
    for (size_t i = 0; i < config->replicas.count; i++) {
        struct replica_status *replica = &config->replicas.items[i];
        for (size_t j = 0; j < old->replicas.count; j++) {
            struct text url = replica->url;
            if (text_equal(url, old->replicas.items[j].url)) {
                *replica = old->replicas.items[j];
                replica->url = url;
                config->current = j == old->current ? i : config->current;
            }
        }
    }
}

static bool is_configured(const struct upstream_config *config, const struct http_header *header)
{
    ARRAY_EACH(credential, &config->headers.all) {
        if (http_header_is(header, credential->header.data)) {
            return true;
        }
    }
    return false;
}

bool upstream_config_authorize(struct upstream_config *config, struct arena *arena,
                               struct http_headers *headers, struct error *error)
{
    struct http_headers merged = {0};
    ARRAY_EACH(header, headers) {
        if (!is_configured(config, header)) {
            ARENA_PUSH(arena, &merged, *header);
        }
    }
    ARRAY_EACH(credential, &config->headers.all) {
        if (!credential_refresh(credential, error)) {
            return FAIL(error, ERROR_UPSTREAM, "the upstream's credentials: %s", error->message);
        }
        http_headers_add(arena, &merged,
                         (struct http_header){credential->header, buffer_text(&credential->value)});
    }
    *headers = merged;
    return true;
}

static void take_over(struct upstream_config *config, size_t replica)
{
    const struct replica_status *replicas = config->replicas.items;
    if (!replicas[config->current].is_healthy && replicas[replica].is_healthy) {
        stats_count(STAT_UPSTREAM_FAILOVERS);
        LOG_WARN("failed over to another replica", log_text("url", replicas[replica].url),
                 log_error(&replicas[config->current].failure));
        config->current = replica;
    }
}

void upstream_config_note_answer(struct upstream_config *config, size_t replica)
{
    stats_count(STAT_UPSTREAM_ANSWERED);
    config->replicas.items[replica].is_healthy = true;
    config->replicas.items[replica].last_answer = loop_wall_time();
    take_over(config, replica);
}

void upstream_config_note_failure(struct upstream_config *config, size_t replica,
                                  const struct error *error)
{
    stats_count(STAT_UPSTREAM_FAILED);
    config->replicas.items[replica].is_healthy = false;
    config->replicas.items[replica].last_failure = loop_wall_time();
    config->replicas.items[replica].failure = *error;
}

void upstream_config_fail_over(struct upstream_config *config)
{
    for (size_t replica = 0; replica < config->replicas.count; replica++) {
        take_over(config, replica);
    }
}
