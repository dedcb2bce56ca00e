#include "scaler_streams.h"

#include "decision.h"
#include "freshet/net/limits.h"
#include "freshet/net/stats.h"

#include <math.h>

#define SLICE_TIME 2

/* After a round of evaluations comes a rest this many times as long, however fast samples come. */
#define REST_FACTOR 4
#define LONGEST_REST SECOND

/* Without a new sample an answer changes only with time, as when a window moves on. */
#define IDLE_ROUND_PERIOD SECOND

/* The upstream tells nobody of a sample, so it is asked a few times in each sample interval. */
#define ASKS_PER_INTERVAL 3
#define SHORTEST_ASK_PERIOD SECOND
#define LONGEST_ASK_PERIOD (5 * SECOND)

/* With more than this waiting for the upstream, streams slow down and leave room for polls. */
#define MOST_ASKS (LIMIT_UPSTREAM_INSTANT / 4)

enum activity {
    ACTIVITY_UNKNOWN,
    ACTIVITY_IDLE,
    ACTIVITY_ACTIVE,
};

/* It lives in the call's arena. */
struct stream {
    LIST_ENTRY(stream) in_topic;
    TAILQ_ENTRY(stream) in_queue;
    bool is_queued;
    struct topic *topic;
    struct grpc_call *call;
    struct trigger trigger;
    enum activity told;
};

/* One query in one scope of callers. It is evaluated once for all its streams. */
struct topic {
    struct table_entry entry;
    TAILQ_ENTRY(topic) link;
    struct topic_list *list; /* that it is in, or NULL */
    struct streams *streams;
    LIST_HEAD(, stream) members;
    struct arena arena;
    struct text key;
    struct text query;
    struct question question;
    struct waiter *waiter; /* while the upstream is being asked */
    struct task *ask_again;
    double value;        /* NaN while unknown */
    millis origin;       /* of the value */
    struct error *fault; /* if set, asking again is of no use, and the streams end with it */
};

TAILQ_HEAD(topic_list, topic);

struct streams {
    struct service *service;
    size_t count;
    struct table topics;
    struct topic_list resting;  /* answered from memory, and waiting for a sample */
    struct topic_list round;    /* taken from those, and still to be evaluated */
    struct topic_list due;      /* to be evaluated before their streams hear anything */
    struct topic_list polled;   /* to be asked of the upstream again */
    size_t ask_count;           /* of topics that are waiting for the upstream */
    TAILQ_HEAD(, stream) queue; /* those that may have something to hear */
    struct task *work;
    struct task *next_round;
    struct arena scratch;
    uint64_t arrivals; /* in the store, when the last round began */
    /* By the boot clock. */
    millis round_began;
    millis rest_until;
};

static void move_topic(struct topic *topic, struct topic_list *list)
{
    if (topic->list) {
        TAILQ_REMOVE(topic->list, topic, link);
    }
    topic->list = list;
    if (list) {
        TAILQ_INSERT_TAIL(list, topic, link);
    }
}

static void wake(struct streams *streams)
{
    if (!task_is_scheduled(streams->work)) {
        task_soon(streams->work);
    }
}

static void poll_upstream(void *context)
{
    struct topic *topic = context;
    move_topic(topic, &topic->streams->polled);
    wake(topic->streams);
}

static void stop_waiting(struct topic *topic)
{
    topic->waiter = NULL;
    topic->streams->ask_count--;
    wake(topic->streams);
}

/* While no samples come, nothing has shown that a signal's last value is getting too old. */
static void refresh(struct topic *topic)
{
    struct streams *streams = topic->streams;
    if (topic->list == &streams->resting || topic->list == &streams->round) {
        move_topic(topic, &streams->due);
    }
}

static void enqueue(struct stream *stream)
{
    struct streams *streams = stream->topic->streams;
    if (!stream->is_queued) {
        stream->is_queued = true;
        TAILQ_INSERT_TAIL(&streams->queue, stream, in_queue);
        wake(streams);
    }
}

static void dequeue(struct stream *stream)
{
    if (stream->is_queued) {
        stream->is_queued = false;
        TAILQ_REMOVE(&stream->topic->streams->queue, stream, in_queue);
    }
}

static void leave(void *context)
{
    struct stream *stream = context;
    struct topic *topic = stream->topic;
    dequeue(stream);
    LIST_REMOVE(stream, in_topic);
    topic->streams->count--;
    if (!LIST_EMPTY(&topic->members)) {
        return;
    }
    if (topic->waiter) {
        ask_cancel(topic->waiter);
        stop_waiting(topic);
    }
    move_topic(topic, NULL);
    table_remove(&topic->streams->topics, &topic->entry);
    task_free(topic->ask_again);
    arena_free(&topic->arena);
    free(topic);
}

static void end(struct stream *stream, const struct error *error)
{
    struct grpc_call *call = stream->call;
    const struct error copy = error ? *error : (struct error){0}; /* it may go with the topic */
    leave(stream);
    grpc_finish(call, error ? &copy : NULL);
}

static enum activity activity_of(const struct stream *stream)
{
    double value = stream->topic->value;
    return isnan(value)                                 ? ACTIVITY_UNKNOWN
           : trigger_is_active(&stream->trigger, value) ? ACTIVITY_ACTIVE
                                                        : ACTIVITY_IDLE;
}

static void say(struct stream *stream, enum activity activity)
{
    const struct topic *topic = stream->topic;
    struct buffer message = {0};
    grpc_encode_is_active(&message, activity == ACTIVITY_ACTIVE);
    grpc_send(stream->call, buffer_text(&message));
    buffer_free(&message);
    decision_record_age(CHANNEL_STREAM, topic->query, topic->origin,
                        reader_now(&topic->streams->service->reader));
}

/* A stream outlasts credentials, so they are checked again before it hears anything. */
static void attend(struct stream *stream)
{
    const struct topic *topic = stream->topic;
    struct error error;
    enum caller caller = grpc_call_caller(stream->call, &error);
    enum activity activity = activity_of(stream);
    dequeue(stream);
    if (caller == CALLER_REJECTED) {
        end(stream, &error);
    } else if (caller != topic->question.caller || topic->streams->service->is_draining) {
        end(stream, NULL);
    } else if (topic->fault) {
        end(stream, topic->fault);
    } else if (activity != stream->told) {
        stream->told = activity;
        if (activity != ACTIVITY_UNKNOWN) {
            say(stream, activity);
        }
    }
}

static millis ask_period(millis interval)
{
    millis period = interval > 0 ? interval / ASKS_PER_INTERVAL : LONGEST_ASK_PERIOD;
    return time_max(SHORTEST_ASK_PERIOD, time_min(period, LONGEST_ASK_PERIOD));
}

static void take_reply(void *context, const struct reply *reply)
{
    struct topic *topic = context;
    if (topic->waiter) {
        stop_waiting(topic);
        task_after(topic->ask_again, ask_period(reply->interval));
    } else {
        move_topic(topic, &topic->streams->resting);
    }
    double before = topic->value;
    struct error error;
    topic->origin = reply->origin;
    topic->fault = NULL;
    if (!trigger_value(reply, &topic->value, &error)) {
        topic->value = NAN;
        if (http_status_of(error.kind) < 500) {
            topic->fault = arena_alloc(&topic->arena, 1, sizeof error);
            *topic->fault = error;
        }
    }
    if (!topic->fault && (before == topic->value || (isnan(before) && isnan(topic->value)))) {
        return;
    }
    for (struct stream *each = LIST_FIRST(&topic->members); each;
         each = LIST_NEXT(each, in_topic)) {
        if (topic->fault || activity_of(each) != each->told) {
            enqueue(each);
        }
    }
}

static void evaluate(struct topic *topic)
{
    struct streams *streams = topic->streams;
    move_topic(topic, NULL);
    stats_count(STAT_STREAM_EVALUATIONS);
    topic->waiter = ask(streams->service, &topic->question, take_reply, topic);
    streams->ask_count += topic->waiter != NULL;
    arena_reset(&streams->scratch);
}

/* Returns false if there is nothing to do. */
static bool step(struct streams *streams)
{
    if (!TAILQ_EMPTY(&streams->due) && !streams->service->is_draining) {
        evaluate(TAILQ_FIRST(&streams->due));
    } else if (!TAILQ_EMPTY(&streams->queue)) {
        attend(TAILQ_FIRST(&streams->queue));
    } else if (!TAILQ_EMPTY(&streams->polled) && streams->ask_count < MOST_ASKS) {
        evaluate(TAILQ_FIRST(&streams->polled));
    } else if (!TAILQ_EMPTY(&streams->round)) {
        evaluate(TAILQ_FIRST(&streams->round));
    } else {
        return false;
    }
    return true;
}

static void work(void *context)
{
    struct streams *streams = context;
    bool is_in_round = !TAILQ_EMPTY(&streams->round);
    millis began = loop_boot_time();
    millis now = began;
    while (now < began + SLICE_TIME && step(streams)) {
        now = loop_boot_time();
    }
    if (now >= began + SLICE_TIME) {
        wake(streams);
    }
    if (is_in_round) {
        millis earned = time_max(streams->rest_until, began) + (1 + REST_FACTOR) * (now - began);
        streams->rest_until = time_min(earned, now + LONGEST_REST);
    }
}

static uint64_t count_arrivals(const struct streams *streams)
{
    return store_arrivals(signals_store(streams->service->current->signals));
}

static void begin_round(void *context)
{
    struct streams *streams = context;
    millis now = loop_boot_time();
    if (now < streams->rest_until) {
        task_after(streams->next_round, streams->rest_until - now);
        return;
    }
    streams->round_began = now;
    streams->arrivals = count_arrivals(streams);
    while (!TAILQ_EMPTY(&streams->resting)) {
        move_topic(TAILQ_FIRST(&streams->resting), &streams->round);
    }
    wake(streams);
}

void streams_notice_samples(struct streams *streams)
{
    if (streams->topics.count > 0 && !task_is_scheduled(streams->next_round) &&
        (streams->arrivals != count_arrivals(streams) ||
         loop_boot_time() >= streams->round_began + IDLE_ROUND_PERIOD)) {
        task_soon(streams->next_round);
    }
}

void streams_review(struct streams *streams)
{
    for (struct table_entry *entry = table_next(&streams->topics, NULL); entry;
         entry = table_next(&streams->topics, entry)) {
        struct topic *topic = CONTAINER_OF(entry, struct topic, entry);
        for (struct stream *each = LIST_FIRST(&topic->members); each;
             each = LIST_NEXT(each, in_topic)) {
            enqueue(each);
        }
        refresh(topic);
    }
}

static struct topic *add_topic(struct streams *streams, struct text key, struct text query,
                               enum caller caller, const struct identity *identity)
{
    struct topic *topic = memory_new(1, sizeof *topic);
    struct arena *arena = &topic->arena;
    topic->streams = streams;
    topic->key = arena_copy(arena, key);
    topic->query = arena_copy(arena, query);
    topic->question =
        trigger_question(topic->query, caller, caller_copy(identity, arena).headers, arena);
    topic->question.arena = &streams->scratch;
    topic->ask_again = task_new(streams->service->loop, poll_upstream, topic);
    topic->value = NAN;
    table_add(&streams->topics, &topic->entry, text_hash(key, streams->service->polls.seed));
    move_topic(topic, &streams->due);
    return topic;
}

static struct topic *find_topic(const struct streams *streams, struct text key)
{
    uint64_t hash = text_hash(key, streams->service->polls.seed);
    TABLE_EACH_MATCH(topic, struct topic, entry, &streams->topics, hash) {
        if (text_equal(topic->key, key)) {
            return topic;
        }
    }
    return NULL;
}

void streams_open(struct streams *streams, struct grpc_call *call, enum caller caller,
                  const struct trigger *trigger)
{
    if (streams->count == LIMIT_GRPC_ENDLESS_STREAMS) {
        struct error error;
        error_format(&error, ERROR_TOO_LARGE, "%zu streams are open already; run more replicas",
                     streams->count);
        stats_count(STAT_LIMIT_GRPC_STREAMS);
        grpc_finish(call, &error);
        return;
    }
    struct arena *arena = grpc_call_arena(call);
    const struct http_headers headers = grpc_call_headers(call);
    const struct identity identity =
        caller_identity(service_settings(streams->service), caller, &headers, NULL, arena);
    struct buffer key = {0};
    ask_write_key(&key, &identity, trigger->query);
    struct topic *topic = find_topic(streams, buffer_text(&key));
    if (!topic) {
        topic = add_topic(streams, buffer_text(&key), trigger->query, caller, &identity);
    }
    buffer_free(&key);

    struct stream *stream = arena_alloc(arena, 1, sizeof *stream);
    *stream = (struct stream){.topic = topic, .call = call, .trigger = *trigger};
    LIST_INSERT_HEAD(&topic->members, stream, in_topic);
    streams->count++;
    grpc_on_cancel(call, leave, stream);
    refresh(topic);
    enqueue(stream);
}

struct streams *streams_new(struct service *service)
{
    struct streams *streams = memory_new(1, sizeof *streams);
    streams->service = service;
    TAILQ_INIT(&streams->resting);
    TAILQ_INIT(&streams->round);
    TAILQ_INIT(&streams->due);
    TAILQ_INIT(&streams->polled);
    TAILQ_INIT(&streams->queue);
    streams->work = task_new(service->loop, work, streams);
    streams->next_round = task_new(service->loop, begin_round, streams);
    return streams;
}

void streams_free(struct streams *streams)
{
    task_free(streams->work);
    task_free(streams->next_round);
    table_free(&streams->topics, NULL);
    arena_free(&streams->scratch);
    free(streams);
}
