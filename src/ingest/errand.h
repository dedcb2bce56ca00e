/* One read into the store: a fetch, and then its batch taken in slice by slice. */
#ifndef FRESHET_INGEST_ERRAND_H
#define FRESHET_INGEST_ERRAND_H

#include "freshet/ingest/fetch.h"

/* For what is recent, and for history. */
#define ERRAND_SHORT_TIMEOUT (5 * SECOND)
#define ERRAND_LONG_TIMEOUT (5 * MINUTE)

/* What the errands into one store share. */
struct source {
    struct reader *reader;
    struct store *store;
    size_t replica; /* whose samples the store holds */
    struct external_labels externals;
};

struct errand;

struct errand_steps {
    /* May be NULL. Sees the batch before the store does. */
    void (*preview)(struct errand *errand, const struct batch *batch);
    /* `error` is NULL when all is in the store. The errand may be sent again from here. */
    void (*done)(struct errand *errand, const struct error *error);
};

/* Embedded in its owner. */
struct errand {
    struct source *source;
    const struct errand_steps *steps;
    struct arena arena; /* for the owner's plan */
    millis asked_at;
    millis sent_at; /* by the boot clock */

    enum intake intake;
    struct fetch *fetch;
    struct task *slice;
    struct batch batch;
    size_t taken;
};

void errand_init(struct errand *errand, struct source *source);
void errand_release(struct errand *errand);

/* Since it was sent. A clock that leaps meanwhile does not make the upstream seem slow. */
millis errand_duration(const struct errand *errand);

/*
 * The request needs only its reads, `keep_last` and `timeout`. If another replica than the source's
 * answers, the errand ends with no callback, since its owner is about to start afresh there.
 */
void errand_send(struct errand *errand, struct fetch_request request, enum intake intake,
                 const struct errand_steps *steps);
void errand_cancel(struct errand *errand);
bool errand_is_out(const struct errand *errand);

#endif
