/* One instant query on its way to the upstream, with the guard's look beside it. */
#ifndef FRESHET_API_FLIGHT_H
#define FRESHET_API_FLIGHT_H

#include "ask.h"

struct departure {
    const struct http_message *message;
    const struct identity *identity;
    struct poll *poll;     /* NULL if there is none */
    const char *guard_off; /* why the guard will not look; NULL if it will */
    millis time;           /* that the query asks about; TIME_MAX for the upstream's present */
    bool bypasses_shift;   /* the caller has told VictoriaMetrics not to answer from the past */
    bool is_inquiry;       /* as in a question */
};

/* Joins an identical flight if there is one. The reply comes from the loop. */
struct waiter *flight_join(struct service *service, const struct departure *departure,
                           reply_callback *done, void *context);

#endif
