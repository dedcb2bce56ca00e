#include "freshet/net/log.h"
#include "sync_state.h"

#define HISTORY_TIMEOUT (5 * MINUTE)
#define SHORTEST_TIMEOUT (5 * SECOND)
#define LONGEST_BACKOFF (3 * SECOND)
#define VISIT_PERIOD (2 * WHEEL_TICK)
#define TIMERS_PER_TURN 512

/* Of a series from long ago, only enough is wanted to give its interval and its end. */
#define LOOKBACK_SAMPLES (INTERVAL_GAPS + 3)
#define LOOKBACK_ATTEMPTS 3

static void check_ready(struct sync *sync)
{
    if (!sync->is_ready && (!sync->is_pulling || !sweeps_lack_history(&sync->sweeps))) {
        sync->is_ready = true;
        sync->hooks.ready(sync->hooks.context);
    }
}

/*
 * Two replicas scrape at different phases, so their samples of one counter must not interleave.
 * Everything is read again from the new one, and replaces what the old one gave.
 */
static void follow_replica(struct sync *sync, size_t replica)
{
    if (sync->replica != NO_REPLICA && sync->replica != replica) {
        LOG_INFO("reading another replica", log_integer("replica", (int64_t)replica));
        ARRAY_EACH(sweep, &sync->sweeps) {
            sweep->must_replace = true;
            sweep->due_at = TIME_MIN;
        }
        sync->visits.is_open = false;
    }
    sync->replica = replica;
}

static bool is_from_known_replica(struct sync *sync, const struct fetched *fetched)
{
    bool is_known = sync->replica == NO_REPLICA || sync->replica == fetched->replica;
    follow_replica(sync, fetched->replica);
    return is_known;
}

static void note_success(struct sync *sync)
{
    if (sync->failures > 1) {
        LOG_INFO("the upstream is being read again");
    }
    sync->failures = 0;
}

static void note_failure(struct sync *sync, const struct error *error, bool is_news)
{
    millis now = reader_now(sync->reader);
    if (is_news && sync->failures == 0) {
        LOG_WARN("reading the upstream failed", log_error(error));
    }
    /* One selector that keeps failing while the others work is no outage. */
    if (is_news || sync->failures > 0) {
        store_break(sync->store);
        ARRAY_EACH(sweep, &sync->sweeps) {
            sweep->due_at = sweep->failures ? sweep->due_at : time_min(sweep->due_at, now);
        }
        sync->visits.is_open = false;
        unsigned doublings = sync->failures < 8 ? sync->failures : 8;
        sync->retry_at = now + time_min(WHEEL_TICK << doublings, LONGEST_BACKOFF);
    }
    sync->failures++;
}

static void fail_sweeps(struct sync *sync, const struct error *error)
{
    millis now = reader_now(sync->reader);
    bool is_news = false;
    ARRAY_EACH(each, &sync->plan.sweeps) {
        struct sweep *sweep = *each;
        is_news |= sweep->failures++ == 0;
        sweep->due_at = now + (sweep->failures > 2 ? LONGEST_BACKOFF : 0);
    }
    note_failure(sync, error, is_news);
    /* After two failures in a row, or with `up` unread, no feed can be counted on to be next. */
    bool is_outage = sync->failures > 1 || sync->sweeps.items[0].swept_at == TIME_MIN;
    ARRAY_EACH(sweep, &sync->sweeps) {
        sweep->failures += is_outage && sweep->swept_at == TIME_MIN && sweep->failures == 0;
        ARRAY_EACH(feed, &sweep->feeds) {
            if (is_outage || sweep->failures > 0) {
                store_read_failed(*feed, error);
            }
        }
    }
    sync->longest_sweep = time_max(sync->longest_sweep, now - sync->sweeper.asked_at);
    check_ready(sync);
}

static void finish_sweeps(struct sync *sync)
{
    millis now = reader_now(sync->reader);
    millis asked_at = sync->swept_from;
    sweeps_done(&sync->sweeps, &sync->plan, visits_pace(&sync->visits),
                reader_uses_query_api(sync->reader), asked_at, now);
    ARRAY_EACH(sweep, &sync->plan.sweeps) {
        ARRAY_EACH(feed, &(*sweep)->feeds) {
            store_read(sync->store, *feed, asked_at);
        }
    }
    sync->longest_sweep = time_max(sync->longest_sweep * 15 / 16, now - asked_at);
    note_success(sync);
    sync->visits.is_open = !sweeps_lack_history(&sync->sweeps);
    task_soon(sync->tick);
    check_ready(sync);
    sync->hooks.changed(sync->hooks.context);
}

static bool accept_any(struct errand *errand, const struct fetched *fetched)
{
    (void)errand;
    (void)fetched;
    return true;
}

static void end_lookback(struct errand *errand, const struct error *error)
{
    struct sync *sync = CONTAINER_OF(errand, struct sync, sweeper);
    if (error && sync->plan.sweeps.items[0]->failures + 1 < LOOKBACK_ATTEMPTS) {
        fail_sweeps(sync, error);
        return;
    }
    if (error) {
        LOG_WARN("the series of targets that have long been down could not be read, and are "
                 "taken as gone",
                 log_error(error));
    }
    finish_sweeps(sync);
}

static bool note_lookback_targets(struct errand *errand, const struct fetched *fetched)
{
    struct sync *sync = CONTAINER_OF(errand, struct sync, sweeper);
    sync->found_down = (struct texts){0};
    ARRAY_EACH(series, &fetched->batch.series) {
        ARENA_PUSH(&errand->arena, &sync->found_down,
                   arena_copy(&errand->arena, labels_get(series->labels, LABEL_INSTANCE)));
    }
    return true;
}

static struct read lookback_read(struct sync *sync, const struct sweep *sweep, struct matcher down)
{
    return (struct read){fetch_narrow(&sync->sweeper.arena, sweep->selector, down),
                         sync->swept_from - DAY};
}

/* When those targets went down tells which of the series ended with them. */
static void look_back_at_targets(struct errand *errand, const struct error *error)
{
    static const struct errand_steps steps = {accept_any, end_lookback};
    struct sync *sync = CONTAINER_OF(errand, struct sync, sweeper);
    if (error || sync->found_down.count == 0) {
        end_lookback(errand, error);
        return;
    }
    struct fetch_request request = {.timeout = HISTORY_TIMEOUT};
    const struct matcher down = fetch_any_of(&errand->arena, LABEL_INSTANCE, &sync->found_down);
    ARENA_PUSH(&errand->arena, &request.reads, lookback_read(sync, sync->sweeps.items, down));
    errand_send(errand, request, INTAKE_HISTORY, &steps);
}

static void end_sweep(struct errand *errand, const struct error *error)
{
    static const struct errand_steps steps = {note_lookback_targets, look_back_at_targets};
    struct sync *sync = CONTAINER_OF(errand, struct sync, sweeper);
    if (error) {
        fail_sweeps(sync, error);
        return;
    }
    struct fetch_request request = {.keep_last = LOOKBACK_SAMPLES, .timeout = HISTORY_TIMEOUT};
    if (sync->plan.intake == INTAKE_HISTORY && sync->long_down.count > 0) {
        const struct matcher down = fetch_any_of(&errand->arena, LABEL_INSTANCE, &sync->long_down);
        ARRAY_EACH(sweep, &sync->plan.sweeps) {
            if (*sweep != sync->sweeps.items) {
                ARENA_PUSH(&errand->arena, &request.reads, lookback_read(sync, *sweep, down));
            }
        }
    }
    if (request.reads.count == 0) {
        finish_sweeps(sync);
        return;
    }
    errand_send(errand, request, INTAKE_HISTORY, &steps);
}

static bool is_always_down(const struct batch_series *series)
{
    for (size_t i = 0; i < series->samples.count; i++) {
        if (series->samples.items[i].value != 0) {
            return false;
        }
    }
    return true;
}

static bool accept_sweep(struct errand *errand, const struct fetched *fetched)
{
    struct sync *sync = CONTAINER_OF(errand, struct sync, sweeper);
    if (!is_from_known_replica(sync, fetched)) {
        return false;
    }
    if (sync->plan.intake != INTAKE_HISTORY || sync->plan.sweeps.items[0] != sync->sweeps.items) {
        return true;
    }
    /* `up` was asked for first, so its series lead the batch. */
    ARRAY_EACH(series, &fetched->batch.series) {
        if (!text_is(labels_get(series->labels, LABEL_NAME), "up")) {
            break;
        }
        if (is_always_down(series)) {
            ARENA_PUSH(&sync->arena, &sync->long_down,
                       arena_copy(&sync->arena, labels_get(series->labels, LABEL_INSTANCE)));
        }
    }
    return true;
}

static millis recent_timeout(const struct sync *sync)
{
    return time_min(SHORTEST_TIMEOUT + 2 * sync->longest_sweep, MINUTE);
}

static void start_sweep(struct sync *sync, millis now)
{
    static const struct errand_steps steps = {accept_sweep, end_sweep};
    arena_reset(&sync->sweeper.arena);
    sync->plan = sweeps_plan(&sync->sweeps, visits_pace(&sync->visits), now, &sync->sweeper.arena);
    if (sync->plan.reads.count > 0) {
        millis timeout =
            sync->plan.intake == INTAKE_RECENT ? recent_timeout(sync) : HISTORY_TIMEOUT;
        sync->swept_from = now;
        errand_send(&sync->sweeper, (struct fetch_request){sync->plan.reads, .timeout = timeout},
                    sync->plan.intake, &steps);
    }
}

static bool accept_visit(struct errand *errand, const struct fetched *fetched)
{
    struct sync *sync = CONTAINER_OF(errand, struct sync, visitor);
    return sync->visits.is_open && is_from_known_replica(sync, fetched);
}

static void end_visit(struct errand *errand, const struct error *error)
{
    struct sync *sync = CONTAINER_OF(errand, struct sync, visitor);
    millis now = reader_now(sync->reader);
    if (error) {
        /* The sweeps find out whether it is an outage. Visits that fail alone cost only lag. */
        LOG_DEBUG("a visit failed", log_error(error));
        sync->sweeps.items[0].due_at = time_min(sync->sweeps.items[0].due_at, now);
        sync->visit_after = now + LONGEST_BACKOFF;
        return;
    }
    millis period = VISIT_PERIOD * (reader_uses_query_api(sync->reader) ? 2 : 1);
    sync->visit_after =
        errand->asked_at + time_max(period - WHEEL_TICK / 2, 2 * (now - errand->asked_at));
    sync->hooks.changed(sync->hooks.context);
}

static void start_visit(struct sync *sync)
{
    static const struct errand_steps steps = {accept_visit, end_visit};
    arena_reset(&sync->visitor.arena);
    struct reads reads = visits_plan(&sync->visits, &sync->sweeps, &sync->visitor.arena);
    if (reads.count > 0) {
        errand_send(&sync->visitor, (struct fetch_request){reads, .timeout = SHORTEST_TIMEOUT},
                    INTAKE_RECENT, &steps);
    }
}

static void pull(struct sync *sync, millis now)
{
    if (!errand_is_out(&sync->sweeper) && now >= sync->retry_at) {
        follow_replica(sync, upstream_current(sync->reader->upstream));
        start_sweep(sync, now);
    }
    if (!errand_is_out(&sync->visitor) && now >= sync->visit_after && sync->visits.is_open) {
        start_visit(sync);
    }
}

static void tick(void *context)
{
    struct sync *sync = context;
    millis now = reader_now(sync->reader);
    if (wheel_advance(sync->wheel, now, TIMERS_PER_TURN)) {
        task_after(sync->tick, time_floor(now, WHEEL_TICK) + WHEEL_TICK + 2 - now);
    } else {
        task_soon(sync->tick);
    }
    if (sync->is_pulling) {
        pull(sync, now);
    } else {
        check_ready(sync);
    }
}

struct sync *sync_new(struct reader *reader, struct store *store, struct wheel *wheel,
                      struct sync_hooks hooks)
{
    struct sync *sync = memory_new(1, sizeof *sync);
    *sync = (struct sync){reader, store, wheel, hooks, .replica = NO_REPLICA};
    sync->tick = task_new(reader->loop, tick, sync);
    sync->started_at = reader_now(reader);
    sync->sweeps = sweeps_build(store_feeds(store), &sync->arena);
    errand_init(&sync->sweeper, reader, store, &sync->externals);
    errand_init(&sync->visitor, reader, store, &sync->externals);
    visits_init(&sync->visits, store, wheel);
    return sync;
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
    bool has_subscribers =
        sync->sweeps.count > 1 || store_feeds(sync->store)->items[0]->subscribers.count > 0;
    sync->is_pulling = has_subscribers && upstream_replica_count(sync->reader->upstream) > 0;
    task_soon(sync->tick);
}

void sync_stop(struct sync *sync)
{
    task_cancel(sync->tick);
    sync->visits.is_open = false;
    errand_cancel(&sync->sweeper);
    errand_cancel(&sync->visitor);
}

void sync_free(struct sync *sync)
{
    if (!sync) {
        return;
    }
    errand_release(&sync->sweeper);
    errand_release(&sync->visitor);
    visits_release(&sync->visits, sync->store);
    external_labels_free(&sync->externals);
    task_free(sync->tick);
    arena_free(&sync->arena);
    free(sync);
}
