/* What everything that reads the upstream shares: the way there, its dialect, and the time. */
#ifndef FRESHET_INGEST_READER_H
#define FRESHET_INGEST_READER_H

#include "freshet/ingest/clock.h"
#include "freshet/net/upstream.h"
#include "freshet/net/worker.h"
#include "freshet/series/batch.h"

/* What has been found out about the upstream. It is found out again now and then. */
struct dialect {
    millis expires_at;    /* by the boot clock */
    bool has_fallen_back; /* to the query API, since the last good remote read */
    bool lacks_remote_read;
    bool needs_samples; /* it streams chunks that are not decoded here */
    bool knows_query_api;
    bool is_victoria; /* ranges show staleness markers, and `nocache` is understood */
    millis shift;     /* how far in the past it runs instant queries */
};

struct reader {
    struct loop *loop;
    struct upstream *upstream;
    struct worker *worker;
    struct task *on_setback; /* run when the clock has gone back; not owned */
    struct clock clock;
    enum protocol protocol;
    struct dialect dialect;
};

/* Also has the upstream's replies keep the clock right. The reader must not move afterwards. */
void reader_init(struct reader *reader, struct loop *loop, struct upstream *upstream,
                 struct worker *worker, struct task *on_setback);
void reader_set_protocol(struct reader *reader, enum protocol protocol);

millis reader_now(struct reader *reader);
millis reader_earliest_now(const struct reader *reader); /* see clock_earliest_time() */
void reader_observe_sample(struct reader *reader, millis time);

/* Empties a batch, on the worker if that would pause the loop. */
void reader_discard(struct reader *reader, struct batch *batch);

/* In whose name the upstream is asked. */
struct identity {
    bool uses_credentials; /* the configured ones */
    struct http_headers headers;
    struct text parameters; /* form-encoded, added to each request */
};

/* Without one, samples come only by remote write. */
bool reader_has_upstream(const struct reader *reader);

#endif
