#include "freshet/net/log.h"
#include "sync_state.h"

/* Then the series of targets that have long been down are given up, so that the rest can serve. */
#define LOOKBACK_ATTEMPTS 3

static void tell_feeds(const struct sweep *sweep, const struct error *error)
{
    ARRAY_EACH(feed, &sweep->feeds) {
        store_read_failed(*feed, error);
    }
}

static void fail(struct sync *sync, const struct error *error)
{
    struct sweeper *sweeper = &sync->sweeper;
    millis now = reader_now(sync->source.reader);
    enum setback setback = sweeps_failed(&sync->sweeps, &sweeper->plan, now);
    sweeper->longest = time_max(sweeper->longest, errand_duration(&sweeper->errand));
    ARRAY_EACH(sweep, &sweeper->plan.sweeps) {
        tell_feeds(*sweep, error);
    }
    if (setback != SETBACK_KNOWN) {
        store_break(sync->source.store);
        sync->visits.is_open = false;
    }
    if (setback == SETBACK_NEW || (setback == SETBACK_OUTAGE && !sweeper->is_in_outage)) {
        LOG_WARN(setback == SETBACK_NEW ? "a read of the upstream failed"
                                        : "the upstream cannot be read",
                 log_error(error));
    }
    if (setback == SETBACK_OUTAGE) {
        sweeper->is_in_outage = true;
        ARRAY_EACH(sweep, &sync->sweeps) {
            tell_feeds(sweep, error);
        }
    }
    if (setback == SETBACK_OUTAGE || !sweeps_lack_history(&sync->sweeps)) {
        sync_become_ready(sync);
    }
}

static void succeed(struct sync *sync)
{
    struct sweeper *sweeper = &sync->sweeper;
    struct source *source = &sync->source;
    millis took = errand_duration(&sweeper->errand);
    sweeps_done(&sync->sweeps, &sweeper->plan, visits_pace(&sync->visits),
                fetch_uses_query_api(source->reader, &source->externals), sweeper->planned_at,
                took);
    ARRAY_EACH(sweep, &sweeper->plan.sweeps) {
        ARRAY_EACH(feed, &(*sweep)->feeds) {
            store_read(source->store, *feed, sweeper->planned_at);
        }
    }
    sweeper->longest = time_max(sweeper->longest * 15 / 16, took);
    if (sweeper->is_in_outage) {
        LOG_INFO("the upstream is being read again");
    }
    sweeper->is_in_outage = false;
    sync->was_interrupted = false;

    /* After a trial the other sweeps have yet to catch up, and visits must not overtake them. */
    bool has_history = !sweeps_lack_history(&sync->sweeps);
    sync->visits.is_open = has_history && (!sweeper->plan.is_trial || sync->sweeps.count == 1);
    task_soon(sync->tick);
    if (has_history) {
        sync_become_ready(sync);
    }
    sync->hooks.changed(sync->hooks.context);
}

static void end_lookback(void *context, const struct error *error)
{
    struct sync *sync = context;
    const struct sweep_plan *plan = &sync->sweeper.plan;
    if (error && plan->sweeps.items[plan->sweeps.count - 1]->failures + 1 < LOOKBACK_ATTEMPTS) {
        fail(sync, error);
        return;
    }
    if (error) {
        LOG_WARN("the series of targets that have long been down could not be read, and are "
                 "taken as gone",
                 log_error(error));
    }
    succeed(sync);
}

static void preview(struct errand *errand, const struct batch *batch)
{
    struct sync *sync = CONTAINER_OF(errand, struct sync, sweeper.errand);
    struct sweeper *sweeper = &sync->sweeper;
    if (sweeper->plan.intake == INTAKE_HISTORY &&
        sweeper->plan.sweeps.items[0] == sync->sweeps.items) {
        lookback_note_targets(&sweeper->lookback, batch, sweeper->planned_at);
    }
}

static void end_sweep(struct errand *errand, const struct error *error)
{
    struct sync *sync = CONTAINER_OF(errand, struct sync, sweeper.errand);
    struct sweeper *sweeper = &sync->sweeper;
    if (error) {
        fail(sync, error);
    } else if (sweeper->plan.intake == INTAKE_HISTORY) {
        lookback_start(&sweeper->lookback, &sweeper->plan, sweeper->planned_at);
    } else {
        succeed(sync);
    }
}

void sweeper_run(struct sync *sync, millis now)
{
    static const struct errand_steps steps = {preview, end_sweep};
    struct sweeper *sweeper = &sync->sweeper;
    if (sweeper_is_out(sweeper)) {
        return;
    }
    struct arena *arena = &sweeper->errand.arena;
    arena_reset(arena);
    sweeper->plan = sweeps_plan(&sync->sweeps, visits_pace(&sync->visits), now, arena);
    if (sweeper->plan.reads.count == 0) {
        return;
    }
    millis timeout = sweeper->plan.intake == INTAKE_RECENT
                         ? time_min(ERRAND_SHORT_TIMEOUT + 2 * sweeper->longest, MINUTE)
                         : ERRAND_LONG_TIMEOUT;
    sweeper->planned_at = now;
    errand_send(&sweeper->errand, (struct fetch_request){sweeper->plan.reads, .timeout = timeout},
                sweeper->plan.intake, &steps);
}

void sweeper_init(struct sync *sync)
{
    errand_init(&sync->sweeper.errand, &sync->source);
    lookback_init(&sync->sweeper.lookback, &sync->source, &sync->sweeps, end_lookback, sync);
}

bool sweeper_is_out(const struct sweeper *sweeper)
{
    return errand_is_out(&sweeper->errand) || errand_is_out(&sweeper->lookback.errand);
}

void sweeper_cancel(struct sweeper *sweeper)
{
    errand_cancel(&sweeper->errand);
    errand_cancel(&sweeper->lookback.errand);
}

void sweeper_release(struct sweeper *sweeper)
{
    errand_release(&sweeper->errand);
    lookback_release(&sweeper->lookback);
}
