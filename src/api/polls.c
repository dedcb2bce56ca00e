#include "polls.h"

#include "freshet/net/log.h"
#include "freshet/net/stats.h"

#include <sys/random.h>

/* Longer than any autoscaler's polling interval. */
#define IDLE_TIME (30 * MINUTE)

/* At the limit, a query that has not been asked for this long makes way for a new one. */
#define EVICTION_TIME (2 * MINUTE)

/* A query that is not repeated is a person's, or comes with new credentials each time. */
#define ONE_OFF_TIME (5 * MINUTE)

/* In all guards. New queries stop short of it, so that those already here can grow. */
#define MOST_SERIES 1000000
#define MOST_SERIES_FOR_NEW (MOST_SERIES - MOST_SERIES / 10)

/*
 * Of the parsed queries of one kind. Ten thousand with two patterns each fit; as many of the
 * longest would take gigabytes.
 */
#define MOST_BYTES ((size_t)512 << 20)

#define TIMERS_PER_TURN 512

static const struct {
    const char *name;
    enum stat_id stat;
} kinds[REPLY_KIND_COUNT] = {
    [REPLY_SIGNAL] = {"signal", STAT_ANSWERS_SIGNAL},
    [REPLY_PASSED] = {"passed", STAT_ANSWERS_PASSED},
    [REPLY_HELD] = {"held", STAT_ANSWERS_HELD},
    [REPLY_REFUSED] = {"refused", STAT_ANSWERS_REFUSED},
    [REPLY_UNGUARDED] = {"unguarded", STAT_ANSWERS_UNGUARDED},
    [REPLY_FAILED] = {"failed", STAT_ANSWERS_FAILED},
};

const char *reply_kind_name(enum reply_kind kind)
{
    return kinds[kind].name;
}

void polls_init(struct polls *polls, millis now)
{
    *polls = (struct polls){.wheel = wheel_new(now)};
    for (size_t kind = 0; kind < POLL_KIND_COUNT; kind++) {
        TAILQ_INIT(&polls->lists[kind]);
    }
    /* Keys come from callers and hold secrets, so their hashes must not be predictable. */
    if (getrandom(&polls->seed, sizeof polls->seed, 0) < 0) {
        abort();
    }
}

void polls_clear(struct polls *polls)
{
    for (size_t kind = 0; kind < POLL_KIND_COUNT; kind++) {
        for (struct poll *poll = TAILQ_FIRST(&polls->lists[kind]), *next; poll; poll = next) {
            next = TAILQ_NEXT(poll, link);
            poll_drop(poll);
        }
    }
}

void polls_release(struct polls *polls)
{
    polls_clear(polls);
    table_free(&polls->table, NULL);
    wheel_free(polls->wheel);
}

bool polls_expire(struct polls *polls, millis now)
{
    return wheel_advance(polls->wheel, now, TIMERS_PER_TURN);
}

struct poll *polls_find(const struct polls *polls, struct text key)
{
    TABLE_EACH_MATCH(poll, struct poll, entry, &polls->table, text_hash(key, polls->seed)) {
        if (text_equal(poll->key, key)) {
            return poll;
        }
    }
    return NULL;
}

static void expire(struct timer *timer, millis now)
{
    struct poll *poll = CONTAINER_OF(timer, struct poll, expiry);
    bool is_one_off = poll_answer_count(poll) <= 1 && now >= poll->off_until;
    if (is_one_off || now >= poll->asked_at + IDLE_TIME) {
        poll_drop(poll);
    } else {
        poll_count_series(poll);
        wheel_arm(poll->polls->wheel, timer, poll->asked_at + IDLE_TIME);
    }
}

static size_t size_of(const struct poll *poll)
{
    return poll->key.length + promql_size(poll->query);
}

static bool make_room(struct polls *polls, enum poll_kind kind, size_t limit, millis now)
{
    struct poll *oldest = TAILQ_FIRST(&polls->lists[kind]);
    while (polls->counts[kind] >= limit || polls->bytes[kind] >= MOST_BYTES ||
           (kind == POLL_GUARDED && polls->series_count >= MOST_SERIES_FOR_NEW)) {
        if (!oldest || now < oldest->asked_at + EVICTION_TIME) {
            return false;
        }
        struct poll *next = TAILQ_NEXT(oldest, link);
        poll_drop(oldest);
        oldest = next;
    }
    return true;
}

struct poll *polls_add(struct polls *polls, enum poll_kind kind, struct text key,
                       struct promql_query *query, size_t limit, millis now)
{
    if (!make_room(polls, kind, limit, now)) {
        return NULL;
    }
    struct poll *poll = memory_new(1, sizeof *poll);
    poll->polls = polls;
    poll->kind = kind;
    poll->key = arena_copy(&poll->arena, key);
    poll->query = query;
    poll->asked_at = now;
    poll->last_age = -1;
    poll->refused_since = TIME_MAX;
    poll->expiry.fire = expire;
    wheel_arm(polls->wheel, &poll->expiry, now + ONE_OFF_TIME);
    table_add(&polls->table, &poll->entry, text_hash(key, polls->seed));
    poll->id = (uint32_t)(poll->entry.hash >> 32);
    TAILQ_INSERT_TAIL(&polls->lists[kind], poll, link);
    polls->counts[kind]++;
    polls->bytes[kind] += size_of(poll);
    return poll_hold(poll);
}

void poll_drop(struct poll *poll)
{
    struct polls *polls = poll->polls;
    if (!polls) {
        return;
    }
    table_remove(&polls->table, &poll->entry);
    TAILQ_REMOVE(&polls->lists[poll->kind], poll, link);
    wheel_cancel(&poll->expiry);
    polls->counts[poll->kind]--;
    polls->bytes[poll->kind] -= size_of(poll);
    polls->series_count -= poll->series_count;
    poll->polls = NULL;
    poll_release(poll);
}

struct poll *poll_hold(struct poll *poll)
{
    poll->holders++;
    return poll;
}

void poll_release(struct poll *poll)
{
    if (--poll->holders > 0) {
        return;
    }
    guard_free(poll->lookout.guard);
    external_labels_free(&poll->lookout.externals);
    promql_free(poll->query);
    buffer_free(&poll->sound.body);
    buffer_free(&poll->baseline.body);
    arena_free(&poll->arena);
    free(poll);
}

bool poll_count_series(struct poll *poll)
{
    if (!poll->polls || !poll->lookout.guard) {
        return true;
    }
    size_t before = poll->series_count;
    poll->series_count = store_series_count(guard_store(poll->lookout.guard));
    poll->polls->series_count += poll->series_count - before;
    return poll->series_count <= before || poll->polls->series_count <= MOST_SERIES;
}

void poll_switch_off(struct poll *poll, millis until, millis now)
{
    struct polls *polls = poll->polls;
    struct error error;
    struct promql_query *query = promql_parse(promql_text(poll->query), &error);
    const struct text key = poll->key; /* its holder keeps this alive */
    poll_drop(poll);
    struct poll *successor = polls_add(polls, POLL_GUARDED, key, query, SIZE_MAX, now);
    if (successor) {
        successor->off_until = until;
    } else {
        promql_free(query);
    }
}

uint64_t poll_answer_count(const struct poll *poll)
{
    uint64_t count = 0;
    for (size_t kind = 0; kind < REPLY_KIND_COUNT; kind++) {
        count += poll->answers[kind];
    }
    return count;
}

/* KEDA drops the body of an error, so the log is where its cause can be found. */
static void log_refusal(struct poll *poll, const struct reply *reply)
{
    bool is_refusal = reply->error && http_status_of(reply->error->kind) >= 500;
    if (is_refusal && poll->refused_since == TIME_MAX) {
        poll->refused_since = reply->now;
        LOG_WARN("refusal started", log_text("query", promql_text(poll->query)),
                 log_error(reply->error));
    } else if (!reply->error && reply->status == 200 && poll->refused_since != TIME_MAX) {
        LOG_INFO("refusal ended", log_text("query", promql_text(poll->query)),
                 log_duration("lasted", reply->now - poll->refused_since));
        poll->refused_since = TIME_MAX;
    }
}

void poll_record(struct poll *poll, const struct reply *reply)
{
    stats_count(kinds[reply->kind].stat);
    if (!poll || !poll->polls) {
        return;
    }
    struct poll_list *list = &poll->polls->lists[poll->kind];
    TAILQ_REMOVE(list, poll, link);
    TAILQ_INSERT_TAIL(list, poll, link);
    poll->asked_at = reply->now;
    poll->answers[reply->kind]++;
    poll->last_kind = reply->kind;
    bool has_stamp = !reply->error && reply->origin != NO_ORIGIN;
    poll->last_age = has_stamp ? time_max(reply->now - reply->origin, 0) : -1;
    poll->last_coverage = reply->coverage;
    log_refusal(poll, reply);
}
