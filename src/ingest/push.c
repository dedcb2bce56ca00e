#include "freshet/net/log.h"
#include "freshet/net/stats.h"
#include "freshet/series/condition.h"
#include "sync_state.h"

bool sync_begin_push(struct sync *sync, struct batch *batch, struct error *error)
{
    /* Until then, the external labels that the sender may share with the upstream are unknown. */
    if (!sync->is_ready) {
        return FAIL(error, ERROR_UNAVAILABLE, "history is still being read; send this again");
    }
    external_labels_strip(&sync->source.externals, batch);
    if (!sync->is_pulling) {
        /* A sender that was away may have missed scrapes, like an upstream that was. */
        const struct continuity *continuity = store_continuity(sync->source.store);
        millis now = reader_now(sync->source.reader);
        if (now > continuity->read_at + condition_max_age(0, continuity->longest_interval)) {
            store_break(sync->source.store);
        }
        store_begin_read(sync->source.store, now);
    }
    return true;
}

/*
 * Beside an upstream, a push only brings forward the series that the upstream has shown. Any other
 * may be one of those under labels that the sender has added, and would be counted twice.
 */
static bool admit(struct sync *sync, const struct batch_series *series, millis now)
{
    struct store *store = sync->source.store;
    if (!sync->is_pulling || store_find(store, series->labels)) {
        return true;
    }
    if (!sample_is_marker(samples_last(series->samples)) &&
        store_leave_out(store, series->labels, now)) {
        stats_add(STAT_SAMPLES_UNMATCHED, (double)series->samples.count);
        if (!sync->has_ignored_push) {
            LOG_INFO("pushed series count only once the upstream has shown them with the same "
                     "labels; see freshet_pushed_samples_unmatched_total");
        }
        sync->has_ignored_push = true;
    }
    return false;
}

void sync_push(struct sync *sync, const struct batch_series *series, size_t count)
{
    millis now = reader_now(sync->source.reader);
    millis newest = TIME_MIN;
    size_t sample_count = 0;
    size_t future_count = 0;
    store_prefetch(sync->source.store, series, count);
    for (size_t i = 0; i < count; i++) {
        /* It would pass for fresh when its time came. */
        struct batch_series kept = {series[i].labels,
                                    samples_until(series[i].samples, now + CLOCK_MOST_AHEAD)};
        future_count += series[i].samples.count - kept.samples.count;
        sample_count += kept.samples.count;
        if (kept.samples.count == 0 || !admit(sync, &kept, now)) {
            continue;
        }
        store_add(sync->source.store, &kept, INTAKE_RECENT, now);
        millis time = samples_last(kept.samples).time;
        if (time > newest && (time <= now || store_find(sync->source.store, kept.labels))) {
            newest = time;
        }
    }
    stats_add(STAT_SAMPLES_PUSHED, (double)sample_count);
    stats_add(STAT_SAMPLES_FROM_FUTURE, (double)future_count);
    if (newest != TIME_MIN) {
        reader_observe_sample(sync->source.reader, newest);
    }
}

void sync_end_push(struct sync *sync)
{
    /* With an upstream, only its sweeps show that a feed is whole. */
    if (!sync->is_pulling) {
        millis now = reader_now(sync->source.reader);
        millis interval = store_continuity(sync->source.store)->longest_interval;
        bool has_heard_all = now >= sync->started_at + (interval ? interval : DEFAULT_INTERVAL);
        ARRAY_EACH(feed, store_feeds(sync->source.store)) {
            if (has_heard_all || (*feed)->read_at != TIME_MIN) {
                store_read(sync->source.store, *feed, now);
            }
        }
    }
    sync->hooks.changed(sync->hooks.context);
}
