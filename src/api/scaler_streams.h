/*
 * The open StreamIsActive calls. Each hears whether its trigger is active as soon as that is known,
 * and again whenever it changes. While the answer is refused, a stream stays open and silent:
 * KEDA waits up to a minute before it opens a failed one again.
 */
#ifndef FRESHET_API_SCALER_STREAMS_H
#define FRESHET_API_SCALER_STREAMS_H

#include "freshet/net/grpc_server.h"
#include "trigger.h"

struct streams *streams_new(struct service *service);

/* After the gRPC server has been freed. */
void streams_free(struct streams *streams);

/* Takes over the call. */
void streams_open(struct streams *streams, struct grpc_call *call, enum caller caller,
                  const struct trigger *trigger);

/* Says that the signals' store has been read into or written to. It is cheap to say often. */
void streams_notice_samples(struct streams *streams);

/*
 * Says that other settings apply, to answers or to callers; or that the service is draining, which
 * ends every stream with status OK.
 */
void streams_review(struct streams *streams);

#endif
