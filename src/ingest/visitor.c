#include "freshet/net/log.h"
#include "sync_state.h"

#define VISIT_PERIOD (2 * WHEEL_TICK)
#define REST_AFTER_FAILURE (3 * SECOND)

static void preview_visit(struct errand *errand, const struct batch *batch)
{
    visits_note(errand->source->store, batch);
}

static void end_visit(struct errand *errand, const struct error *error)
{
    struct sync *sync = CONTAINER_OF(errand, struct sync, visitor.errand);
    struct source *source = &sync->source;
    millis now = reader_now(source->reader);
    if (error) {
        /* The sweeps find out whether it is an outage. Visits that fail alone cost only lag. */
        LOG_DEBUG("a visit failed", log_error(error));
        sweeps_doubt(&sync->sweeps, now);
        sync->visitor.rests_until = now + REST_AFTER_FAILURE;
        return;
    }
    millis period =
        VISIT_PERIOD * (fetch_uses_query_api(source->reader, &source->externals) ? 2 : 1);
    sync->visitor.rests_until =
        errand->asked_at + time_max(period - WHEEL_TICK / 2, 2 * errand_duration(errand));
    sync->hooks.changed(sync->hooks.context);
}

void visitor_run(struct sync *sync, millis now)
{
    static const struct errand_steps steps = {preview_visit, end_visit};
    struct errand *errand = &sync->visitor.errand;
    if (errand_is_out(errand) || now < sync->visitor.rests_until || !sync->visits.is_open) {
        return;
    }
    arena_reset(&errand->arena);
    struct reads reads = visits_plan(&sync->visits, &sync->sweeps, &errand->arena);
    if (reads.count > 0) {
        errand_send(errand, (struct fetch_request){reads, .timeout = ERRAND_SHORT_TIMEOUT},
                    INTAKE_RECENT, &steps);
    }
}
