/* A fetch is a chain of steps. Each ends by sending, offloading, finishing or failing. */
#ifndef FRESHET_INGEST_FETCH_STEPS_H
#define FRESHET_INGEST_FETCH_STEPS_H

#include "freshet/ingest/fetch.h"

typedef void fetch_step(struct fetch *fetch);

/*
 * May run on the worker, so it touches only the fetch's own data, and not what the request lends.
 */
typedef bool fetch_work(struct fetch *fetch, struct error *error);

struct fetch {
    struct reader *reader;
    struct fetch_request request;
    fetch_callback *done;
    void *context;
    struct arena arena;
    millis now;
    millis deadline; /* by the boot clock */

    struct upstream_call *call;
    struct job *job;
    fetch_work *work;
    fetch_step *next;
    fetch_step *after_decoding;
    unsigned holders; /* the chain, and each job that has not been released */
    bool has_failed;  /* the last work did, with `error` */
    struct error error;

    /* The last reply. All go to the replica that gave the first. */
    bool has_reply;
    int status;
    struct text content_type;
    struct buffer body;
    bool is_from_victoria;

    struct fetched result;
    struct external_labels externals; /* a copy, for the worker */
    struct batch part;                /* of the step in hand */
    bool fell_back;                   /* from remote read, which the upstream seems to lack */
    bool checks_dialect;              /* it is this fetch's turn to find that out again */
    bool is_streamed;
    bool nan_is_marker;

    struct labels probed;   /* external labels: the series that they are learnt from */
    bool knows_some;        /* the store has some series of the reply */
    struct labels added;    /* its labels that a query does not show */
    struct texts universal; /* the names of its others that every series of the reply has */

    size_t read_index;            /* query API: the read in hand */
    struct batch range;           /* its samples */
    uint32_t slots;               /* the times at which it is still to be asked who was alive */
    unsigned slot;                /* the one in hand */
    struct ARRAY(uint64_t) alive; /* series and slot */
};

/* fetch.c. `next` runs on any reply; the fetch fails if there is none. */
void fetch_post(struct fetch *fetch, const char *path, const struct http_headers *headers,
                struct text body, fetch_step *next);
void fetch_post_query(struct fetch *fetch, struct text form, fetch_step *next);
void fetch_query(struct fetch *fetch, struct text query, millis time, fetch_step *next);

/* Runs `work` aside if `size` bytes would pause the loop. `next` follows even if it failed. */
void fetch_offload(struct fetch *fetch, size_t size, fetch_work *work, fetch_step *next);

/* The `size` of work that goes over each series. */
static inline size_t fetch_size_of(const struct batch *batch)
{
    return batch->series.count * sizeof *batch->series.items;
}

/* Decodes a query's reply into `part`, and fails the fetch unless `next` can follow. */
void fetch_decode_query(struct fetch *fetch, fetch_step *next);

void fetch_fail(struct fetch *fetch, const struct error *error);
void fetch_fail_status(struct fetch *fetch);
void fetch_finish(struct fetch *fetch);

/* The first steps of fetch_remote.c, fetch_externals.c and fetch_query.c. */
void fetch_by_remote_read(struct fetch *fetch);
void fetch_check_externals(struct fetch *fetch);
void fetch_by_query(struct fetch *fetch);

#endif
