#include "freshet/ingest/reader.h"

#include "freshet/base/memory.h"
#include "freshet/net/log.h"
#include "freshet/net/stats.h"

#define LARGE_BATCH 20000

static struct clock_reading read_clocks(void)
{
    return (struct clock_reading){loop_boot_time(), loop_wall_time()};
}

static void observe(struct reader *reader, millis earliest, millis latest)
{
    bool was_skewed = reader->clock.skew != 0;
    clock_observe(&reader->clock, read_clocks(), earliest, latest);
    stats_set(STAT_CLOCK_SKEW, time_seconds(reader->clock.skew));
    if (reader->clock.skew != 0 && !was_skewed) {
        LOG_WARN("the upstream's clock differs from this machine's; ages follow the later one",
                 log_number("upstream_ahead_seconds", time_seconds(reader->clock.skew)));
    }
}

static void observe_date(void *context, const struct http_response *response)
{
    struct reader *reader = context;
    if (response->replica == upstream_current(reader->upstream)) {
        observe(reader, response->date, response->date + SECOND + response->elapsed);
    }
}

void reader_init(struct reader *reader, struct loop *loop, struct upstream *upstream,
                 struct worker *worker)
{
    *reader = (struct reader){loop, upstream, worker, .clock = clock_start(read_clocks())};
    upstream_on_date(upstream, observe_date, reader);
}

void reader_set_protocol(struct reader *reader, enum protocol protocol)
{
    reader->protocol = protocol;
    reader->dialect.expires_at = TIME_MIN;
}

millis reader_now(struct reader *reader)
{
    return clock_time(&reader->clock, read_clocks());
}

void reader_observe_sample(struct reader *reader, millis time)
{
    clock_observe_sample(&reader->clock, read_clocks(), time);
    /* Without an upstream to give a Date, a sample that is on time vouches for this machine. */
    millis wall = loop_wall_time();
    if (upstream_replica_count(reader->upstream) == 0 && time > wall - MINUTE &&
        time <= reader_now(reader) &&
        (time > wall || time + MINUTE < reader_now(reader) || reader->clock.skew)) {
        observe(reader, time_max(time, wall), time_max(time, wall));
    }
}

bool reader_uses_query_api(const struct reader *reader)
{
    return reader->protocol == PROTOCOL_QUERY ||
           (reader->protocol == PROTOCOL_AUTO && reader->dialect.lacks_remote_read);
}

static void empty_batch(void *batch)
{
    batch_free(batch);
}

static void do_nothing(void *batch)
{
    (void)batch;
}

static void release_batch(void *batch)
{
    batch_free(batch);
    free(batch);
}

void reader_discard(struct reader *reader, struct batch *batch)
{
    static const struct job_steps steps = {empty_batch, do_nothing, release_batch};
    if (batch->series.count < LARGE_BATCH) {
        batch_free(batch);
        return;
    }
    struct batch *moved = memory_new(1, sizeof *moved);
    *moved = *batch;
    *batch = (struct batch){0};
    worker_submit(reader->worker, &steps, moved);
}
