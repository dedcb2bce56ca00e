#include "upstream_call.h"

#include "freshet/base/memory.h"

struct upstream *upstream_new(struct loop *loop, struct upstream_config *config,
                              struct error *error)
{
    struct http_client *client = http_client_new(loop, error);
    if (!client) {
        upstream_config_free(config);
        return NULL;
    }
    struct upstream *upstream = memory_new(1, sizeof *upstream);
    upstream->loop = loop;
    upstream->client = client;
    upstream->config = config;
    for (size_t lane = 0; lane < LANE_COUNT; lane++) {
        for (size_t standing = 0; standing < STANDING_COUNT; standing++) {
            TAILQ_INIT(&upstream->lanes[lane][standing].calls);
        }
    }
    return upstream;
}

void upstream_free(struct upstream *upstream)
{
    for (size_t lane = 0; lane < LANE_COUNT; lane++) {
        for (size_t standing = 0; standing < STANDING_COUNT; standing++) {
            const struct call_list *list = &upstream->lanes[lane][standing];
            while (list->count > 0) {
                upstream_call_free(TAILQ_FIRST(&list->calls));
            }
        }
    }
    http_client_free(upstream->client);
    upstream_config_free(upstream->config);
    free(upstream);
}

void upstream_commit(struct upstream *upstream, struct upstream_config *config)
{
    upstream_config_inherit(config, upstream->config);
    upstream_config_free(upstream->config);
    upstream->config = config;
}

struct http_headers upstream_headers(struct upstream *upstream, struct arena *arena)
{
    struct http_headers headers = {0};
    for (size_t i = 0; i < upstream->config->http_header_count; i++) {
        struct credential *header = &upstream->config->headers.all.items[i];
        struct error ignored; /* the last value stands; requests report the failure */
        credential_refresh(header, &ignored);
        http_headers_add(arena, &headers,
                         (struct http_header){header->header, buffer_text(&header->value)});
    }
    return headers;
}

size_t upstream_replica_count(const struct upstream *upstream)
{
    return upstream->config->replicas.count;
}

const struct replica_status *upstream_replica(const struct upstream *upstream, size_t replica)
{
    return &upstream->config->replicas.items[replica];
}

size_t upstream_current(const struct upstream *upstream)
{
    return upstream->config->current;
}

void upstream_set_current(struct upstream *upstream, size_t replica)
{
    if (replica < upstream->config->replicas.count) {
        upstream->config->current = replica;
    }
}

void upstream_on_date(struct upstream *upstream, upstream_date_hook *hook, void *context)
{
    upstream->date_hook = hook;
    upstream->date_context = context;
}
