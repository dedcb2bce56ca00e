/* All that the endpoints share. */
#ifndef FRESHET_API_STATE_H
#define FRESHET_API_STATE_H

#include "freshet/api/service.h"
#include "freshet/net/gate.h"
#include "freshet/net/http_server.h"
#include "freshet/signal/inheritance.h"
#include "generation.h"
#include "polls.h"

struct service {
    struct loop *loop;
    struct gate *gate;
    struct http_server *http;
    struct grpc_server *grpc; /* NULL without `grpc_listen` */
    struct streams *streams;
    struct reader reader;
    struct replicas *replicas;
    struct polls polls;
    struct table flights;
    struct task *tick;
    struct task *start_over;

    struct generation *current;
    struct generation *next;         /* reading its history; or NULL */
    bool next_inherits;              /* it reads the same data as the current one */
    struct inheritance *inheritance; /* once it has read its history */
    struct task *inherit;
    uint64_t generation_count;
    bool is_ready;
    bool is_draining;

    struct buffer scratch; /* for a reply that is written and sent within one call */
};

#endif
