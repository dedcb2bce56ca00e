/* What the upstream shares with its calls. */
#ifndef FRESHET_NET_UPSTREAM_CALL_H
#define FRESHET_NET_UPSTREAM_CALL_H

#include "upstream_config.h"

#include <sys/queue.h>

enum standing {
    STANDING_QUEUED,
    STANDING_RUNNING,
    STANDING_REFUSED, /* its error is about to be delivered */
    STANDING_COUNT,
};

struct call_list {
    TAILQ_HEAD(, upstream_call) calls;
    size_t count;
};

struct upstream {
    struct loop *loop;
    struct http_client *client;
    struct upstream_config *config;
    struct call_list lanes[LANE_COUNT][STANDING_COUNT];
    upstream_date_hook *date_hook;
    void *date_context;
};

/* The one teardown path. It does not give the call's place to another. */
void upstream_call_free(struct upstream_call *call);

#endif
