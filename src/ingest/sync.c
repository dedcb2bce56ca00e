#include "freshet/net/log.h"
#include "sync_state.h"

#define TIMERS_PER_TURN 512

void sync_become_ready(struct sync *sync)
{
    if (!sync->is_ready) {
        sync->is_ready = true;
        sync->hooks.ready(sync->hooks.context);
    }
}

static void cancel_reads(struct sync *sync)
{
    sync->visits.is_open = false;
    sweeper_cancel(&sync->sweeper);
    errand_cancel(&sync->visitor.errand);
}

/*
 * Two replicas scrape at different phases, so their samples of one counter must not interleave.
 * Everything is read again from the new one, and replaces what the old one gave.
 */
static void follow_replica(struct sync *sync)
{
    struct source *source = &sync->source;
    size_t current = upstream_current(source->reader->upstream);
    bool is_out = sweeper_is_out(&sync->sweeper);
    /*
     * A read of a replica that hangs is not waited for. The next is: it may be the read itself
     * that makes each replica in turn look slow.
     */
    if (current == source->replica || (is_out && sync->was_interrupted)) {
        return;
    }
    LOG_INFO("reading another replica",
             log_text("url", upstream_replica(source->reader->upstream, current)->url));
    sync->was_interrupted = is_out;
    cancel_reads(sync);
    source->replica = current;
    external_labels_free(&source->externals);
    sweeps_replace_all(&sync->sweeps);
}

static void tick(void *context)
{
    struct sync *sync = context;
    millis now = reader_now(sync->source.reader);
    if (wheel_advance(sync->wheel, now, TIMERS_PER_TURN)) {
        task_after(sync->tick, time_floor(now, WHEEL_TICK) + WHEEL_TICK + 2 - now);
    } else {
        task_soon(sync->tick);
    }
    if (sync->is_pulling) {
        follow_replica(sync);
        sweeper_run(sync, now);
        visitor_run(sync, now);
    } else {
        sync_become_ready(sync);
    }
}

struct sync *sync_new(struct reader *reader, struct store *store, struct wheel *wheel,
                      struct sync_hooks hooks)
{
    struct sync *sync = memory_new(1, sizeof *sync);
    *sync =
        (struct sync){.source = {.reader = reader, .store = store}, .wheel = wheel, .hooks = hooks};
    sync->tick = task_new(reader->loop, tick, sync);
    sync->started_at = reader_now(reader);
    sync->sweeps = sweeps_build(store_feeds(store), &sync->arena);
    sweeper_init(sync);
    errand_init(&sync->visitor.errand, &sync->source);
    visits_init(&sync->visits, store, wheel);
    return sync;
}

bool sync_uses_query_api(const struct sync *sync)
{
    return fetch_uses_query_api(sync->source.reader, &sync->source.externals);
}

bool sync_is_ready(const struct sync *sync)
{
    return sync->is_ready;
}

void sync_start(struct sync *sync)
{
    if (sync->is_started) {
        return;
    }
    sync->is_started = true;
    struct source *source = &sync->source;
    bool has_subscribers =
        sync->sweeps.count > 1 || store_feeds(source->store)->items[0]->subscribers.count > 0;
    sync->is_pulling = has_subscribers && reader_has_upstream(source->reader);
    source->replica = upstream_current(source->reader->upstream);
    task_soon(sync->tick);
}

void sync_stop(struct sync *sync)
{
    task_cancel(sync->tick);
    cancel_reads(sync);
}

void sync_free(struct sync *sync)
{
    if (!sync) {
        return;
    }
    sweeper_release(&sync->sweeper);
    errand_release(&sync->visitor.errand);
    visits_release(&sync->visits, sync->source.store);
    external_labels_free(&sync->source.externals);
    task_free(sync->tick);
    arena_free(&sync->arena);
    free(sync);
}
