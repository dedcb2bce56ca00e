/* One look at the raw series behind a guarded query, with the caller's own identity. */
#ifndef FRESHET_INGEST_LOOK_H
#define FRESHET_INGEST_LOOK_H

#include "freshet/guard/guard.h"
#include "freshet/ingest/fetch.h"

/* What the looks of one guard share. It starts zeroed but for these two, which outlast it. */
struct lookout {
    struct guard *guard;
    const struct identity *identity;
    struct external_labels externals;
    size_t replica;
};

/* Called once, unless cancelled, with NULL if the guard is now up to date. */
typedef void look_callback(void *context, const struct error *error);

struct look *look_start(struct reader *reader, struct lookout *lookout, millis timeout,
                        look_callback *done, void *context);
void look_cancel(struct look *look); /* NULL is allowed */

#endif
