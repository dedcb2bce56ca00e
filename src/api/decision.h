/* Takes note of the answers that scalers act on: how old their data is, and when they are asked. */
#ifndef FRESHET_API_DECISION_H
#define FRESHET_API_DECISION_H

#include "reply.h"

enum channel {
    CHANNEL_HTTP,
    CHANNEL_GRPC,
    CHANNEL_STREAM,
};

/* For the reply to a poll, whatever it says. */
void decision_record(enum channel channel, const struct reply *reply);

/* For what is said unasked. Nothing is recorded for NO_ORIGIN. */
void decision_record_age(enum channel channel, struct text query, millis origin, millis now);

#endif
