#include "freshet/ingest/look.h"

#define MOST_REPLY_SIZE ((size_t)64 << 20)

struct look {
    struct reader *reader;
    struct lookout *lookout;
    look_callback *done;
    void *context;
    struct arena arena;
    struct fetch *fetch;
    millis asked_at;
    millis deadline; /* by the boot clock */
    struct wanted wanted;
    void (*take)(struct look *look, const struct fetched *fetched);
};

void look_cancel(struct look *look)
{
    if (look) {
        fetch_cancel(look->fetch);
        arena_free(&look->arena);
        free(look);
    }
}

static void finish(struct look *look, const struct error *error)
{
    if (!error) {
        guard_finish_look(look->lookout->guard, &look->wanted, look->asked_at);
    }
    look->done(look->context, error);
    look_cancel(look);
}

static void receive(void *context, struct fetched *fetched, const struct error *error)
{
    struct look *look = context;
    look->fetch = NULL;
    if (error) {
        finish(look, error);
    } else {
        look->take(look, fetched);
    }
}

static struct fetch_request request_for(struct look *look)
{
    return (struct fetch_request){
        .max_size = MOST_REPLY_SIZE,
        .timeout = look->deadline - loop_boot_time(),
        .lane = LANE_INSTANT,
        .identity = look->lookout->identity,
        .externals = &look->lookout->externals,
        .store = guard_store(look->lookout->guard),
    };
}

static void read_wanted(struct look *look, size_t keep_last,
                        void (*take)(struct look *look, const struct fetched *fetched))
{
    struct wanted *wanted = &look->wanted;
    struct fetch_request request = request_for(look);
    request.keep_last = keep_last;
    const struct matcher instances = fetch_any_of(&look->arena, LABEL_INSTANCE, &wanted->instances);
    ARRAY_EACH(selector, &wanted->selectors) {
        if (wanted->instances.count > 0) {
            ARENA_PUSH(&look->arena, &request.reads,
                       (struct read){fetch_narrow(&look->arena, *selector, instances),
                                     wanted->instances_since});
        }
        if (wanted->since != TIME_MAX) {
            ARENA_PUSH(&look->arena, &request.reads, (struct read){*selector, wanted->since});
        }
    }
    look->take = take;
    look->fetch = fetch_start(look->reader, &request, receive, look);
}

static void take_targets(struct look *look, const struct fetched *fetched)
{
    guard_take(look->lookout->guard, &fetched->batch, INTAKE_HISTORY, reader_now(look->reader));
    finish(look, NULL);
}

static void read_targets(struct look *look)
{
    look->wanted =
        guard_wants_targets(look->lookout->guard, reader_now(look->reader), &look->arena);
    if (look->wanted.selectors.count > 0) {
        read_wanted(look, 0, take_targets);
    } else {
        finish(look, NULL);
    }
}

static void take_lookback(struct look *look, const struct fetched *fetched)
{
    guard_take(look->lookout->guard, &fetched->batch, INTAKE_HISTORY, reader_now(look->reader));
    read_targets(look);
}

static void take_down_targets(struct look *look, const struct fetched *fetched)
{
    ARRAY_EACH(series, &fetched->batch.series) {
        ARENA_PUSH(&look->arena, &look->wanted.instances,
                   arena_copy(&look->arena, labels_get(series->labels, LABEL_INSTANCE)));
    }
    if (look->wanted.instances.count > 0) {
        read_wanted(look, FETCH_LAST_FEW, take_lookback);
    } else {
        read_targets(look);
    }
}

static void take_series(struct look *look, const struct fetched *fetched)
{
    struct lookout *lookout = look->lookout;
    millis now = reader_now(look->reader);
    enum intake intake = !guard_has_looked(lookout->guard)      ? INTAKE_HISTORY
                         : fetched->replica != lookout->replica ? INTAKE_REPLACE
                                                                : INTAKE_RECENT;
    lookout->replica = fetched->replica;
    guard_take_series(lookout->guard, &fetched->batch, look->wanted.since, look->asked_at, intake,
                      now);
    look->wanted = guard_wants_lookback(lookout->guard, now, &look->arena);
    if (look->wanted.selectors.count == 0) {
        read_targets(look);
        return;
    }
    const struct fetch_request request = request_for(look);
    look->take = take_down_targets;
    look->fetch = fetch_instant(look->reader, &request, TEXT("up == 0"), receive, look);
}

struct look *look_start(struct reader *reader, struct lookout *lookout, millis timeout,
                        look_callback *done, void *context)
{
    struct look *look = memory_new(1, sizeof *look);
    *look = (struct look){reader,
                          lookout,
                          done,
                          context,
                          .asked_at = reader_now(reader),
                          .deadline = loop_boot_time() + timeout};
    look->wanted = guard_wants_series(lookout->guard, look->asked_at, &look->arena);
    read_wanted(look, 0, take_series);
    return look;
}
