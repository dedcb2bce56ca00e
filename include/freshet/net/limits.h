/* The fixed limits of the network layer. Each is counted in freshet_limit_exceeded_total. */
#ifndef FRESHET_NET_LIMITS_H
#define FRESHET_NET_LIMITS_H

#include "freshet/base/time.h"

#define KIB ((size_t)1024)
#define MIB (1024 * KIB)

/* The request line and headers of a request, or the headers of an upstream's reply. */
#define LIMIT_HEADER_SIZE (256 * KIB)
#define LIMIT_HEADER_COUNT 256
#define LIMIT_BODY_SIZE (32 * MIB)

/* Requests and replies in memory for all callers. Past it, the largest holder is dropped. */
#define LIMIT_BUFFERED_BYTES (256 * MIB)

/* From a request's first byte, or from connecting, to its last byte. */
#define LIMIT_REQUEST_TIME (30 * SECOND)

/* Longer than the 90 s of Go's clients, so that they close first and never meet a reset. */
#define LIMIT_IDLE_TIME (5 * MINUTE)

/* How long a caller may take none of a reply that is waiting for it. */
#define LIMIT_SLOW_READER_TIME (30 * SECOND)

/* Descriptors that callers never get, so that the upstream and files stay within reach. */
#define LIMIT_RESERVED_DESCRIPTORS 512

/* Requests to the upstream that run at once in each lane, and that may wait in each. */
#define LIMIT_UPSTREAM_OWN 8
#define LIMIT_UPSTREAM_INSTANT 64
#define LIMIT_UPSTREAM_SLOW 16
#define LIMIT_UPSTREAM_QUEUE 4096

/*
 * Open gRPC calls, and the endless ones among them, which must leave room for polls. KEDA makes all
 * its calls over one connection.
 */
#define LIMIT_GRPC_STREAMS 12000
#define LIMIT_GRPC_ENDLESS_STREAMS 10000
#define LIMIT_GRPC_CONNECTION_STREAMS LIMIT_GRPC_STREAMS
#define LIMIT_GRPC_MESSAGE_SIZE (256 * KIB)

/* nghttp2 ends the whole connection over a longer value, so clients are told to send no more. */
#define LIMIT_GRPC_METADATA_SIZE (64 * KIB)

/* Messages of one call that its client has not taken yet. */
#define LIMIT_GRPC_OUTPUT (64 * KIB)

/* A file that holds a token, a password or a header's value. */
#define LIMIT_SECRET_SIZE (64 * KIB)

#endif
