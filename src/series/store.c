#include "store_state.h"

#include "freshet/base/memory.h"
#include "freshet/series/condition.h"

/* Long enough for every dropped series that is still alive to have been offered again. */
#define OVERFLOW_TIME (2 * MINUTE)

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

void store_free(struct store *store)
{
    if (!store) {
        return;
    }
    table_free(&store->series, store_free_series);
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
    series->expiry.fire = store_expire;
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
    if (store->heir) {
        store_add(store->heir, incoming, intake, now);
    }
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
    /* An heir may just not have been given the series' `up` yet. */
    if (series->is_up || !series->target || (series->target->ups.count == 0 && !store->is_heir)) {
        scrapes_add(store_scrapes(store), samples_after(incoming->samples, changed - 1), now);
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

millis store_collected_until(const struct store *store, millis time)
{
    const struct continuity *continuity = &store->continuity;
    bool is_before_break = time < time_min(continuity->collecting_since, continuity->watched_since);
    return is_before_break ? scrapes_last(&store->scrapes, time) : TIME_MAX;
}

bool store_is_partial(const struct store *store, millis interval, millis time)
{
    if (continuity_is_partial(&store->continuity, interval, time)) {
        return true;
    }
    /* That misses an earlier run of scrapes that a crash ended within its first round. */
    millis last = store_collected_until(store, time);
    return last == TIME_MIN ||
           (last != TIME_MAX && store_is_first_round(store, interval, last + SECOND));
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
