/* A trigger of KEDA's external scaler: what its metadata asks, and what a reply means to it. */
#ifndef FRESHET_API_TRIGGER_H
#define FRESHET_API_TRIGGER_H

#include "ask.h"
#include "freshet/wire/grpc.h"

struct trigger {
    struct text query;
    double threshold; /* NaN if it was left out */
    double activation_threshold;
};

/* Fails with ERROR_INVALID, naming the key. The result borrows from the request. */
bool trigger_read(const struct scaler_request *request, struct trigger *trigger,
                  struct error *error);

static inline bool trigger_is_active(const struct trigger *trigger, double value)
{
    return value > trigger->activation_threshold;
}

/* The question that the same caller would put over HTTP. It borrows all its arguments. */
struct question trigger_question(struct text query, enum caller caller, struct http_headers headers,
                                 struct arena *arena);

/* The one finite number of a reply, or why it has none. */
bool trigger_value(const struct reply *reply, double *value, struct error *error);

#endif
