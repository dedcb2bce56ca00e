/* What the parts of the store share. */
#ifndef FRESHET_SERIES_STORE_STATE_H
#define FRESHET_SERIES_STORE_STATE_H

#include "changes.h"
#include "freshet/series/store.h"
#include "router.h"
#include "scrapes.h"
#include "targets.h"

/* The longest lag within one STORE_LAG_SPAN, counted from the epoch. */
struct lag {
    millis span_start;
    millis longest;
};

struct store {
    struct wheel *wheel;
    struct table series;
    size_t series_per_feed;
    uint64_t dropped_count;
    struct router router;
    struct targets targets;
    struct continuity continuity;
    struct scrapes scrapes;
    struct changes changes;
    uint64_t arrivals;
    struct lag lags[2]; /* of this span and the one before, in turn */
    struct ARRAY(struct retention *) shared_retentions;
    struct matcher up_matcher;
    struct selector up_selector;
    struct store *heir;
    bool is_heir;
};

/* Their size is known only when all have subscribed. */
static inline struct scrapes *store_scrapes(struct store *store)
{
    scrapes_reserve(&store->scrapes, store->router.feeds.items[0]->retention.history);
    return &store->scrapes;
}

/* store_expiry.c */
void store_expire(struct timer *timer, millis now);
void store_free_series(struct table_entry *entry);

#endif
