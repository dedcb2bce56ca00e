/* Reads raw samples into one batch, by whichever protocol the upstream has. */
#ifndef FRESHET_INGEST_FETCH_H
#define FRESHET_INGEST_FETCH_H

#include "freshet/ingest/external_labels.h"
#include "freshet/ingest/reader.h"
#include "freshet/series/store.h"

/* The samples of a selector from a time until now. */
struct read {
    struct selector selector;
    millis since;
};

struct reads ARRAY(struct read);

/* A `keep_last` for a series from long ago: enough to give its interval and its end. */
#define FETCH_LAST_FEW (INTERVAL_GAPS + 3)

/* What it points to must outlast the fetch. */
struct fetch_request {
    struct reads reads; /* made in this order */
    size_t keep_last;   /* if not 0, only so many of each series' newest samples */
    size_t max_size;
    millis timeout;
    enum lane lane;
    const struct identity *identity;
    /* The set is checked again when a reply has series that are new to the store. */
    struct external_labels *externals;
    struct store *store;
};

struct fetched {
    struct batch batch; /* the callback may keep it, by leaving a zeroed one in its place */
    size_t replica;
    size_t histogram_series; /* left out, because they hold only native histograms */
};

/* Called once, unless cancelled, with exactly one argument NULL. The handle has ended by then. */
typedef void fetch_callback(void *context, struct fetched *fetched, const struct error *error);

struct fetch *fetch_start(struct reader *reader, const struct fetch_request *request,
                          fetch_callback *done, void *context);

/* The same for one instant query at the present. The request's reads are not used. */
struct fetch *fetch_instant(struct reader *reader, const struct fetch_request *request,
                            struct text query, fetch_callback *done, void *context);

void fetch_cancel(struct fetch *fetch); /* NULL is allowed */

/* Whether fetches with these external labels go through the query API at present. */
bool fetch_uses_query_api(const struct reader *reader, const struct external_labels *externals);

/* A remote read of no series from one replica, only to see whether and how it answers. */
struct upstream_call *fetch_nothing(struct reader *reader, size_t replica, millis timeout,
                                    const struct http_receiver *receiver, void *context);

/* A matcher, only for sending, of exactly these values. It sorts them, and drops repeats. */
struct matcher fetch_any_of(struct arena *arena, struct text name, struct texts *values);

/* A copy of the selector with one more matcher. */
struct selector fetch_narrow(struct arena *arena, struct selector selector, struct matcher matcher);

#endif
