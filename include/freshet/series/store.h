/*
 * The raw series in memory. Its users declare feeds, each a selector; the store keeps one copy of
 * every series that some feed matches, and every `up` series, until the wheel expires it.
 */
#ifndef FRESHET_SERIES_STORE_H
#define FRESHET_SERIES_STORE_H

#include "freshet/series/batch.h"
#include "freshet/series/continuity.h"
#include "freshet/series/selector.h"
#include "freshet/series/series.h"

/* Embedded in whoever wants to know a feed's series. A series is valid between the two calls. */
struct subscriber {
    void (*added)(struct subscriber *subscriber, const struct series *series);
    void (*removed)(struct subscriber *subscriber, const struct series *series, millis now);
};

struct feed {
    const struct selector *selector;
    char *text; /* the selector, spelled the same however it was written */
    struct retention retention;
    size_t series_count;
    millis read_at;       /* when it was last known in full; TIME_MIN before that */
    bool is_failing;      /* the last attempt to read it failed, for `failure` */
    struct error failure; /* also says why a series was dropped */
    millis dropped_at;    /* when a series last could not be kept, or TIME_MIN */
    millis left_out_at;   /* when store_leave_out() last matched it, or TIME_MIN */
    struct ARRAY(struct subscriber *) subscribers;

    struct table_entry by_text;
    struct table_entry by_label;
};

struct feeds ARRAY(struct feed *);

enum intake {
    INTAKE_HISTORY, /* all that is known of the series */
    INTAKE_RECENT,  /* as above, but an old sample does not bring back a forgotten series */
    INTAKE_REPLACE, /* another replica's history, which must not interleave with what is here */
};

/* `up` serves all feeds, so it has room for this many series however small their limit is. */
#define STORE_LEAST_UP_ROOM ((size_t)200000)

/* The wheel must outlast the store. Freeing it does not call the subscribers. */
struct store *store_new(struct wheel *wheel, size_t series_per_feed);
void store_free(struct store *store);

/*
 * Subscribes to a selector, which must outlast the store, before any series is added. Equal
 * selectors give the same feed.
 */
struct feed *store_subscribe(struct store *store, const struct selector *selector,
                             struct retention retention, struct subscriber *subscriber);

/* The first feed is that of `up`. */
const struct feeds *store_feeds(const struct store *store);

/* Called when a target appears, and when it gains its first series beside `up`. */
void store_watch_targets(struct store *store, void (*notice)(void *context, struct target *target),
                         void *context);

/* A good read is this call, then store_add() for each series, then store_read() for each feed. */
void store_begin_read(struct store *store, millis now);
void store_add(struct store *store, const struct batch_series *incoming, enum intake intake,
               millis now);
void store_read(struct store *store, struct feed *feed, millis time);
void store_read_failed(struct feed *feed, const struct error *cause);

/* Speeds up adding these series next, which should be some hundreds at most. */
void store_prefetch(const struct store *store, const struct batch_series *incoming, size_t count);

/* Says that the upstream itself was out of reach, and may have missed scrapes. */
void store_break(struct store *store);

/*
 * While it has an heir, a store passes on all that is added, and neither of them forgets a series.
 * NULL ends that, and must come before either is freed.
 */
void store_name_heir(struct store *store, struct store *heir);

/*
 * An heir takes in what it wants of the old series, about `budget` in each call, until that returns
 * true; the cursor starts at 0. Last, just before it takes the old store's place, it takes over how
 * far that has read.
 */
bool store_inherit_series(struct store *store, const struct store *old, size_t *cursor,
                          size_t budget, millis now);
void store_inherit_reads(struct store *store, const struct store *old);

const struct series *store_find(const struct store *store, struct labels labels);
bool store_wants(struct store *store, struct labels labels);

/* Tells the feeds that match a live series that it was not added. Returns whether there are any. */
bool store_leave_out(struct store *store, struct labels labels, millis now);

size_t store_series_count(const struct store *store);
uint64_t store_dropped_count(const struct store *store); /* times that a series found no room */
const struct continuity *store_continuity(const struct store *store);

/*
 * Whether a scrape at this time was in the upstream's first round after a start or an outage. Only
 * samples decide, so a restarted process agrees. `interval` is the target's, or 0 if unknown.
 */
bool store_is_first_round(const struct store *store, millis interval, millis time);

/*
 * For a time before the upstream's present run of scrapes: its last scrape until then, or TIME_MIN.
 * For any other time, TIME_MAX.
 */
millis store_collected_until(const struct store *store, millis time);

/* Whether the upstream had yet to see every target at a time, so that a total is too low. */
bool store_is_partial(const struct store *store, millis interval, millis time);

/* Whether series of the feed may have been dropped, so that what is here is only a part. */
bool store_is_overflowing(const struct store *store, const struct feed *feed, millis now);

/* How often a series has gained samples. Unlike the version, a read of nothing new leaves it. */
uint64_t store_arrivals(const struct store *store);

#define STORE_LAG_SPAN (10 * MINUTE)

/*
 * The longest that a known series' next sample took from its timestamp to get here, over the last
 * STORE_LAG_SPAN at least. Negative if none has come.
 */
millis store_lag(const struct store *store, millis now);

/* The version grows with every change. What was computed for times before the change holds. */
uint64_t store_version(const struct store *store);
millis store_changed_since(const struct store *store, uint64_t version);

#endif
