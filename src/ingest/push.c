#include "freshet/net/stats.h"
#include "freshet/series/condition.h"
#include "sync_state.h"

bool sync_begin_push(struct sync *sync, struct batch *batch, struct error *error)
{
    /* Until then, the external labels that the sender may share with the upstream are unknown. */
    if (!sync->is_ready) {
        return FAIL(error, ERROR_UNAVAILABLE, "history is still being read; send this again");
    }
    external_labels_strip(&sync->externals, batch);
    if (!sync->is_pulling) {
        /* A sender that was away may have missed scrapes, like an upstream that was. */
        const struct continuity *continuity = store_continuity(sync->store);
        millis now = reader_now(sync->reader);
        if (now > continuity->read_at + condition_max_age(0, continuity->longest_interval)) {
            store_break(sync->store);
        }
        store_begin_read(sync->store, now);
    }
    return true;
}

void sync_push(struct sync *sync, const struct batch_series *series, size_t count)
{
    millis now = reader_now(sync->reader);
    millis newest = TIME_MIN;
    size_t sample_count = 0;
    size_t future_count = 0;
    for (size_t i = 0; i < count; i++) {
        /* It would pass for fresh when its time came. */
        struct batch_series kept = {series[i].labels,
                                    samples_until(series[i].samples, now + CLOCK_MOST_AHEAD)};
        future_count += series[i].samples.count - kept.samples.count;
        sample_count += kept.samples.count;
        if (kept.samples.count == 0) {
            continue;
        }
        store_add(sync->store, &kept, INTAKE_RECENT, now);
        millis time = samples_last(kept.samples).time;
        if (time > newest && (time <= now || store_find(sync->store, kept.labels))) {
            newest = time;
        }
    }
    stats_add(STAT_SAMPLES_PUSHED, (double)sample_count);
    stats_add(STAT_SAMPLES_FROM_FUTURE, (double)future_count);
    if (newest != TIME_MIN) {
        reader_observe_sample(sync->reader, newest);
    }
}

void sync_end_push(struct sync *sync)
{
    /* With an upstream, only its sweeps show that a feed is whole. */
    if (!sync->is_pulling) {
        millis now = reader_now(sync->reader);
        millis interval = store_continuity(sync->store)->longest_interval;
        bool has_heard_all = now >= sync->started_at + (interval ? interval : DEFAULT_INTERVAL);
        ARRAY_EACH(feed, store_feeds(sync->store)) {
            if (has_heard_all || (*feed)->read_at != TIME_MIN) {
                store_read(sync->store, *feed, now);
            }
        }
    }
    sync->hooks.changed(sync->hooks.context);
}
