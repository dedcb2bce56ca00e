/* One read into the store: a fetch, and then its batch taken in slice by slice. */
#ifndef FRESHET_INGEST_ERRAND_H
#define FRESHET_INGEST_ERRAND_H

#include "freshet/ingest/fetch.h"

struct errand;

struct errand_steps {
    /* Sees the batch before the store does. If it returns false, the errand ends there. */
    bool (*accept)(struct errand *errand, const struct fetched *fetched);
    /* `error` is NULL when all is in the store. The errand may be sent again from here. */
    void (*done)(struct errand *errand, const struct error *error);
};

/* Embedded in its owner. */
struct errand {
    struct reader *reader;
    struct store *store;
    struct external_labels *externals;
    const struct errand_steps *steps;
    struct arena arena; /* for the owner's plan */
    millis asked_at;

    enum intake intake;
    struct fetch *fetch;
    struct task *slice;
    struct batch batch;
    size_t taken;
};

void errand_init(struct errand *errand, struct reader *reader, struct store *store,
                 struct external_labels *externals);
void errand_release(struct errand *errand);

/* The request needs only its reads, `keep_last` and `timeout`. */
void errand_send(struct errand *errand, struct fetch_request request, enum intake intake,
                 const struct errand_steps *steps);
void errand_cancel(struct errand *errand);
bool errand_is_out(const struct errand *errand);

#endif
