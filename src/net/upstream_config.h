/* One configuration of the upstream, with the health of its replicas. Calls keep theirs alive. */
#ifndef FRESHET_NET_UPSTREAM_CONFIG_H
#define FRESHET_NET_UPSTREAM_CONFIG_H

#include "freshet/net/credential.h"
#include "freshet/net/upstream.h"

struct upstream_config {
    size_t references; /* upstream_config_free() drops one */
    struct arena arena;
    struct ARRAY(struct replica_status) replicas;
    size_t current;
    struct credentials headers; /* http_headers, then the authorization */
    size_t http_header_count;
    struct client_tls_settings tls;
    struct client_tls_settings anonymous_tls; /* without the client certificate */
};

/* Carries over what is known about the URLs that both have. */
void upstream_config_inherit(struct upstream_config *config, const struct upstream_config *old);

/* The given headers, and the configured ones in place of any with the same name. */
bool upstream_config_authorize(struct upstream_config *config, struct arena *arena,
                               struct http_headers *headers, struct error *error);

/* An answer makes the replica current if the current one is failing. */
void upstream_config_note_answer(struct upstream_config *config, size_t replica);
void upstream_config_note_failure(struct upstream_config *config, size_t replica,
                                  const struct error *error);

/* If the current replica is failing, the first healthy one takes over. */
void upstream_config_fail_over(struct upstream_config *config);

#endif
