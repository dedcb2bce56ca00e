#include "freshet/ingest/reader.h"

#include "freshet/base/memory.h"
#include "freshet/net/log.h"
#include "freshet/net/stats.h"

#define LARGE_BATCH 20000

static struct clock_reading read_clocks(void)
{
    return (struct clock_reading){loop_boot_time(), loop_wall_time()};
}

static void report_changes(struct reader *reader, const struct clock *before)
{
    const struct clock *clock = &reader->clock;
    stats_set(STAT_CLOCK_SKEW, time_seconds(clock->skew));
    if (clock->skew != 0 && before->skew == 0) {
        LOG_WARN("the upstream's clock differs from this machine's; ages follow the later one",
                 log_number("upstream_ahead_seconds", time_seconds(clock->skew)));
    }
    if (clock->setbacks != before->setbacks) {
        task_soon(reader->on_setback);
    }
}

static void observe_date(void *context, const struct http_response *response)
{
    struct reader *reader = context;
    if (response->replica == upstream_current(reader->upstream)) {
        const struct clock before = reader->clock;
        clock_observe_date(&reader->clock, read_clocks(), response->date,
                           response->date + SECOND + response->elapsed);
        report_changes(reader, &before);
    }
}

void reader_init(struct reader *reader, struct loop *loop, struct upstream *upstream,
                 struct worker *worker, struct task *on_setback)
{
    *reader =
        (struct reader){loop, upstream, worker, on_setback, .clock = clock_start(read_clocks())};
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

millis reader_earliest_now(const struct reader *reader)
{
    return clock_earliest_time(&reader->clock, read_clocks());
}

void reader_observe_sample(struct reader *reader, millis time)
{
    const struct clock before = reader->clock;
    if (reader_has_upstream(reader)) {
        clock_observe_sample(&reader->clock, read_clocks(), time);
    } else {
        clock_observe_sender(&reader->clock, read_clocks(), time);
    }
    report_changes(reader, &before);
}

static void empty_batch(void *batch)
{
    batch_free(batch);
}

static void release_batch(void *batch)
{
    batch_free(batch);
    free(batch);
}

void reader_discard(struct reader *reader, struct batch *batch)
{
    static const struct job_steps steps = {.work = empty_batch, .release = release_batch};
    if (batch->series.count < LARGE_BATCH) {
        batch_free(batch);
        return;
    }
    struct batch *moved = memory_new(1, sizeof *moved);
    *moved = *batch;
    *batch = (struct batch){0};
    worker_submit(reader->worker, &steps, moved);
}

bool reader_has_upstream(const struct reader *reader)
{
    return upstream_replica_count(reader->upstream) > 0;
}
