#include "freshet/series/store.h"

#include "changes.h"
#include "freshet/base/memory.h"
#include "freshet/series/condition.h"
#include "router.h"
#include "scrapes.h"
#include "targets.h"

/* Long enough for every dropped series that is still alive to have been offered again. */
#define OVERFLOW_TIME (2 * MINUTE)

/* Between two looks at a series that is overdue. */
#define LONGEST_WAIT (30 * SECOND)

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
};

static void subscribe(struct store *store, struct feed *feed, const struct retention *retention)
{
    feed->retention.store = store;
    retention_widen(&feed->retention, retention);
}

struct store *store_new(struct wheel *wheel, size_t series_per_feed)
{
    struct store *store = memory_new(1, sizeof *store);
    store->wheel = wheel;
    store->series_per_feed = series_per_feed;
    store->continuity = continuity_start();
    store->up_matcher = (struct matcher){MATCH_EQUAL, LABEL_NAME, TEXT("up"), NULL};
    store->up_selector = (struct selector){&store->up_matcher, 1, 1};
    router_feed(&store->router, &store->up_selector)->retention.store = store;
    return store;
}

static void free_series(struct table_entry *entry)
{
    struct series *series = CONTAINER_OF(entry, struct series, entry);
    targets_detach(&series->retention->store->targets, series);
    wheel_cancel(&series->expiry);
    free(series->samples);
    free(series);
}

void store_free(struct store *store)
{
    if (!store) {
        return;
    }
    table_free(&store->series, free_series);
    table_free(&store->targets.table, NULL);
    router_free(&store->router);
    scrapes_free(&store->scrapes);
    ARRAY_EACH(retention, &store->shared_retentions) {
        free(*retention);
    }
    ARRAY_FREE(&store->shared_retentions);
    free(store);
}

struct feed *store_subscribe(struct store *store, const struct selector *selector,
                             struct retention retention, struct subscriber *subscriber)
{
    struct feed *feed = router_feed(&store->router, selector);
    retention.shortest_max_age = retention.max_age;
    subscribe(store, feed, &retention);
    subscribe(store, store->router.feeds.items[0], &retention);
    ARRAY_PUSH(&feed->subscribers, subscriber);
    return feed;
}

const struct feeds *store_feeds(const struct store *store)
{
    return &store->router.feeds;
}

void store_watch_targets(struct store *store, void (*notice)(void *context, struct target *target),
                         void *context)
{
    store->targets.notice = notice;
    store->targets.context = context;
    for (struct table_entry *entry = table_next(&store->targets.table, NULL); entry;
         entry = table_next(&store->targets.table, entry)) {
        struct target *target = CONTAINER_OF(entry, struct target, entry);
        wheel_cancel(&target->visit);
        if (notice) {
            notice(context, target);
        }
    }
}

/* When the most patient of its feeds has forgotten the series, unless more is heard of it. */
static millis forgotten_at(const struct series *series, millis now)
{
    struct tolerance tolerance = {.ttl = series->retention->ttl, .read_at = TIME_MIN};
    millis time = series_condition(series, &tolerance, now).forgotten_at;
    tolerance.max_age = series->retention->max_age;
    const struct condition condition = series_condition(series, &tolerance, now);
    return time_max(time, condition.forgotten_at) +
           (condition.state == STATE_GONE ? 0 : series->retention->linger);
}

static void remove_series(struct store *store, struct series *series, const struct feeds *feeds,
                          millis now)
{
    ARRAY_EACH(feed, feeds) {
        (*feed)->series_count--;
        ARRAY_EACH(subscriber, &(*feed)->subscribers) {
            (*subscriber)->removed(*subscriber, series, now);
        }
    }
    changes_add(&store->changes, now);
    table_remove(&store->series, &series->entry);
    free_series(&series->entry);
}

/*
 * New samples do not move the timer: it is set to the earliest time at which the series could be
 * forgotten, and set again from there. So a live series costs one firing per ttl.
 */
static void expire(struct timer *timer, millis now)
{
    struct series *series = CONTAINER_OF(timer, struct series, expiry);
    struct store *store = series->retention->store;
    millis earliest = samples_last(series_samples(series)).time + series->retention->ttl;
    if (earliest > now) {
        wheel_arm(store->wheel, timer, earliest);
        return;
    }
    const struct feeds *feeds = router_match(&store->router, series_labels(series), now);
    millis read_at = now;
    ARRAY_EACH(feed, feeds) {
        read_at = time_min(read_at, (*feed)->read_at);
    }
    millis deadline = forgotten_at(series, now);
    if (series->is_up && series->target->member_count > 0) {
        /* Its target's other series go first, because `up` tells how they ended. */
        deadline = time_max(deadline, store->continuity.watched_since) + 2 * LONGEST_WAIT;
    }
    /* After a break, a target that is still down has yet to be reported as such. */
    if (deadline <= read_at && !continuity_is_partial(&store->continuity, 0, now)) {
        remove_series(store, series, feeds, now);
        return;
    }
    millis wait = deadline > now ? deadline - now : now - read_at;
    /* A marker that comes in the meantime is due a ttl later. */
    wait = time_min(wait, time_min(series->retention->ttl, LONGEST_WAIT));
    wheel_arm(store->wheel, timer, now + time_max(wait, SECOND / 2));
}

static const struct retention *share_retention(struct store *store, const struct feeds *feeds)
{
    if (feeds->count == 1) {
        return &feeds->items[0]->retention;
    }
    struct retention widest = {.store = store};
    ARRAY_EACH(feed, feeds) {
        retention_widen(&widest, &(*feed)->retention);
    }
    ARRAY_EACH(known, &store->shared_retentions) {
        if ((*known)->history == widest.history && (*known)->ttl == widest.ttl &&
            (*known)->max_age == widest.max_age && (*known)->linger == widest.linger) {
            return *known;
        }
    }
    struct retention *shared = memory_new(1, sizeof *shared);
    *shared = widest;
    ARRAY_PUSH(&store->shared_retentions, shared);
    return shared;
}

static size_t room_of(const struct store *store, const struct feed *feed)
{
    bool is_up = feed == store->router.feeds.items[0];
    return is_up && store->series_per_feed < STORE_LEAST_UP_ROOM ? STORE_LEAST_UP_ROOM
                                                                 : store->series_per_feed;
}

static void note_drop(const struct store *store, const struct feeds *affected,
                      const struct feed *full, millis now)
{
    ARRAY_EACH(feed, affected) {
        const struct feed *cause = full ? full : *feed;
        (*feed)->dropped_at = now;
        error_format(&(*feed)->failure, ERROR_TOO_LARGE, "%s matches more than %zu series",
                     cause->text, room_of(store, cause));
    }
}

static bool has_room(struct store *store, const struct feeds *feeds, millis now)
{
    const struct feed *up = store->router.feeds.items[0];
    bool is_up = false;
    ARRAY_EACH(feed, feeds) {
        if ((*feed)->series_count < room_of(store, *feed)) {
            return true;
        }
        is_up |= *feed == up;
    }
    store->dropped_count++;
    if (!is_up) {
        note_drop(store, feeds, NULL, now);
    } else if (up->dropped_at != now) {
        /* Without its `up`, a pod that is overloaded passes for one that has left, in any feed. */
        note_drop(store, &store->router.feeds, up, now);
    }
    return false;
}

static struct series *create_series(struct store *store, const struct batch_series *incoming,
                                    uint64_t hash, enum intake intake, millis now)
{
    const struct feeds *feeds = router_match(&store->router, incoming->labels, now);
    if (feeds->count == 0) {
        return NULL;
    }
    const struct retention *retention = share_retention(store, feeds);
    millis newest = samples_last(incoming->samples).time;
    /* A live series may be as late as its max_age; one that has ended has only its ttl. */
    millis max_age = sample_is_marker(samples_last(incoming->samples)) ? 0 : retention->max_age;
    bool is_late_copy =
        intake == INTAKE_RECENT && newest + time_max(retention->ttl, max_age) <= now;
    if (is_late_copy || !has_room(store, feeds, now)) {
        return NULL;
    }

    struct text packed = incoming->labels.packed;
    struct series *series = memory_new(1, sizeof *series + packed.length);
    memcpy(series->labels, packed.data, packed.length);
    series->labels_length = (uint32_t)packed.length;
    series->retention = retention;
    series->expiry.fire = expire;
    wheel_arm(store->wheel, &series->expiry, newest + retention->ttl);
    table_add(&store->series, &series->entry, hash);
    targets_attach(&store->targets, series);
    ARRAY_EACH(feed, feeds) {
        (*feed)->series_count++;
        ARRAY_EACH(subscriber, &(*feed)->subscribers) {
            (*subscriber)->added(*subscriber, series);
        }
    }
    return series;
}

static struct series *find_series(const struct store *store, struct labels labels, uint64_t hash)
{
    TABLE_EACH_MATCH(series, struct series, entry, &store->series, hash) {
        if (labels_equal(series_labels(series), labels)) {
            return series;
        }
    }
    return NULL;
}

/* Its size is known only when all have subscribed. */
static struct scrapes *obtain_scrapes(struct store *store)
{
    scrapes_reserve(&store->scrapes, store->router.feeds.items[0]->retention.history);
    return &store->scrapes;
}

/* Where collecting began decides which buckets count, but only those near the break. */
static void observe(struct store *store, const struct series *series, millis now)
{
    struct continuity *continuity = &store->continuity;
    millis since = continuity->collecting_since;
    continuity_observe(continuity, series_samples(series), series->is_up, now);
    if (continuity->collecting_since != since) {
        millis near = continuity->complete_at - 2 * continuity->longest_interval;
        changes_add(&store->changes, time_max(time_min(since, continuity->collecting_since), near));
    }
}

static void measure_lag(struct store *store, const struct series *series, struct samples incoming,
                        millis now)
{
    /* Most `up` series are those of targets that no signal waits for. */
    if (series->count == 0 ||
        (series->is_up && store_feeds(store)->items[0]->subscribers.count == 0)) {
        return;
    }
    struct samples news = samples_after(incoming, samples_last(series_samples(series)).time);
    if (news.count == 0 || sample_is_marker(news.items[0])) {
        return;
    }
    millis start = time_floor(now, STORE_LAG_SPAN);
    struct lag *lag = &store->lags[(size_t)(start / STORE_LAG_SPAN) % COUNT_OF(store->lags)];
    millis longest = lag->span_start == start ? lag->longest : 0;
    *lag = (struct lag){start, time_max(longest, now - news.items[0].time)};
}

uint64_t store_arrivals(const struct store *store)
{
    return store->arrivals;
}

millis store_lag(const struct store *store, millis now)
{
    millis longest = -1;
    for (size_t i = 0; i < COUNT_OF(store->lags); i++) {
        if (now < store->lags[i].span_start + 2 * STORE_LAG_SPAN) {
            longest = time_max(longest, store->lags[i].longest);
        }
    }
    return longest;
}

void store_prefetch(const struct store *store, const struct batch_series *incoming, size_t count)
{
    uint64_t hashes[64];
    for (size_t taken = 0; taken < count;) {
        size_t length = 0;
        while (length < COUNT_OF(hashes) && taken < count) {
            hashes[length++] = labels_hash(incoming[taken++].labels);
        }
        table_prefetch(&store->series, hashes, length);
    }
}

void store_add(struct store *store, const struct batch_series *incoming, enum intake intake,
               millis now)
{
    uint64_t hash = labels_hash(incoming->labels);
    struct series *series = find_series(store, incoming->labels, hash);
    series = series ? series : create_series(store, incoming, hash, intake, now);
    if (!series) {
        return;
    }
    if (intake == INTAKE_RECENT) {
        measure_lag(store, series, incoming->samples, now);
    }
    if (intake == INTAKE_REPLACE) {
        millis overlap = samples_interval(series_samples(series)) / 2;
        millis kept_until = incoming->samples.items[0].time - overlap - 1;
        series_truncate(series, kept_until);
        changes_add(&store->changes, kept_until);
    }
    millis changed = series_merge(series, incoming->samples, now);
    if (changed != TIME_MAX) {
        changes_add(&store->changes, changed);
        store->arrivals++;
    }
    if (series->is_up || !series->target || series->target->ups.count == 0) {
        scrapes_add(obtain_scrapes(store), samples_after(incoming->samples, changed - 1), now);
        observe(store, series, now);
    }
}

void store_begin_read(struct store *store, millis now)
{
    millis last_read = store->continuity.read_at;
    if (continuity_read(&store->continuity, now)) {
        changes_add(&store->changes, last_read);
    }
}

void store_read(struct store *store, struct feed *feed, millis time)
{
    /* How far a feed is read decides what is forgotten. */
    changes_add(&store->changes, time_min(feed->read_at, time));
    feed->read_at = time;
    feed->is_failing = false;
}

void store_break(struct store *store)
{
    store->continuity.has_failed = true;
}

void store_read_failed(struct feed *feed, const struct error *cause)
{
    feed->is_failing = true;
    feed->failure = *cause;
}

void store_inherit(struct store *store, const struct store *old, millis now)
{
    for (struct table_entry *entry = table_next(&old->series, NULL); entry;
         entry = table_next(&old->series, entry)) {
        const struct series *series = CONTAINER_OF(entry, struct series, entry);
        const struct batch_series copy = {series_labels(series), series_samples(series)};
        store_add(store, &copy, INTAKE_HISTORY, now);
    }
    ARRAY_EACH(feed, &store->router.feeds) {
        const struct feed *known = router_find(&old->router, (*feed)->text);
        if (known && (*feed)->read_at == TIME_MIN) {
            (*feed)->read_at = known->read_at;
            (*feed)->is_failing = known->is_failing;
            if ((*feed)->dropped_at == TIME_MIN) {
                (*feed)->dropped_at = known->dropped_at;
                (*feed)->failure = known->failure;
            }
        }
    }
    scrapes_inherit(obtain_scrapes(store), &old->scrapes);
    /* The old store has watched the same upstream for longer. */
    bool has_failed = store->continuity.read_at != TIME_MIN && store->continuity.has_failed;
    if (old->continuity.read_at != TIME_MIN) {
        store->continuity = old->continuity;
        store->continuity.has_failed |= has_failed;
    }
}

const struct series *store_find(const struct store *store, struct labels labels)
{
    return find_series(store, labels, labels_hash(labels));
}

bool store_wants(struct store *store, struct labels labels)
{
    return router_match(&store->router, labels, store->continuity.read_at)->count > 0;
}

bool store_leave_out(struct store *store, struct labels labels, millis now)
{
    const struct feeds *feeds = router_match(&store->router, labels, now);
    ARRAY_EACH(feed, feeds) {
        (*feed)->left_out_at = now;
    }
    return feeds->count > 0;
}

size_t store_series_count(const struct store *store)
{
    return store->series.count;
}

uint64_t store_dropped_count(const struct store *store)
{
    return store->dropped_count;
}

const struct continuity *store_continuity(const struct store *store)
{
    return &store->continuity;
}

bool store_is_first_round(const struct store *store, millis interval, millis time)
{
    interval = interval ? interval : store->continuity.longest_interval;
    return scrapes_resumed_at(&store->scrapes, interval ? interval : DEFAULT_INTERVAL, time);
}

bool store_is_overflowing(const struct store *store, const struct feed *feed, millis now)
{
    bool is_full = feed->dropped_at != TIME_MIN && feed->series_count >= room_of(store, feed);
    return is_full || now < feed->dropped_at + OVERFLOW_TIME;
}

uint64_t store_version(const struct store *store)
{
    return store->changes.version;
}

millis store_changed_since(const struct store *store, uint64_t version)
{
    return changes_since(&store->changes, version);
}
