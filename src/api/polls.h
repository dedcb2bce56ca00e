/* The queries that are being polled, and what is remembered of each. */
#ifndef FRESHET_API_POLLS_H
#define FRESHET_API_POLLS_H

#include "freshet/ingest/look.h"
#include "freshet/signal/advice.h"
#include "reply.h"

enum poll_kind {
    POLL_SIGNAL,
    POLL_GUARDED,
    POLL_KIND_COUNT,
};

/* An answer of the upstream that may have to stand in for a later one. */
struct kept_answer {
    struct buffer body; /* empty if there is none */
    struct query_summary summary;
    millis time;
    millis origin;
};

/* A guarded query has one for each scope of its callers; a query of signals has only one. */
struct poll {
    struct table_entry entry;
    TAILQ_ENTRY(poll) link;
    struct timer expiry;
    struct polls *polls; /* NULL once it has been dropped */
    unsigned holders;
    struct arena arena;
    struct text key;
    enum poll_kind kind;
    uint32_t id; /* tells apart scopes of one query without giving them away */
    struct promql_query *query;
    uint64_t generation; /* for a query of signals: the last one in which it was that */

    millis asked_at;
    uint64_t answers[REPLY_KIND_COUNT];
    enum reply_kind last_kind;
    millis last_age; /* negative if the last reply had no stamp */
    double last_coverage;
    millis refused_since; /* TIME_MAX while it is answered */
    struct cadence cadence;

    struct lookout lookout; /* its guard is NULL for a query of signals, and while switched off */
    struct identity identity;
    size_t series_count;
    millis off_until;
    bool has_losses;             /* its last answer that could be checked was in doubt */
    struct kept_answer sound;    /* the last one given while nothing was lost */
    struct kept_answer baseline; /* from just before the present losses */
};

TAILQ_HEAD(poll_list, poll);

struct polls {
    struct table table;
    struct wheel *wheel;
    struct poll_list lists[POLL_KIND_COUNT]; /* the one asked longest ago is first */
    size_t counts[POLL_KIND_COUNT];
    size_t bytes[POLL_KIND_COUNT]; /* of their keys and queries */
    size_t series_count;
    uint64_t seed;
};

/* The struct must not move afterwards. */
void polls_init(struct polls *polls, millis now);
void polls_release(struct polls *polls);
void polls_clear(struct polls *polls);

/* Returns false if there is more to do. */
bool polls_expire(struct polls *polls, millis now);

struct poll *polls_find(const struct polls *polls, struct text key);

/* Takes over the query, unless the polls that are in use leave no room: then it gives NULL. */
struct poll *polls_add(struct polls *polls, enum poll_kind kind, struct text key,
                       struct promql_query *query, size_t limit, millis now);

/* A poll that is dropped lasts until its holders have released it. */
void poll_drop(struct poll *poll);
struct poll *poll_hold(struct poll *poll);
void poll_release(struct poll *poll);

/* Keeps `series_count` in step with the guard. Returns false if that grew past the limit. */
bool poll_count_series(struct poll *poll);

/* For a poll that is held and not dropped. Its guard goes once no look is using it. */
void poll_switch_off(struct poll *poll, millis until, millis now);

/* How many replies have been recorded. */
uint64_t poll_answer_count(const struct poll *poll);

/* Counts a reply, and logs the start and the end of a refusal. The poll may be NULL. */
void poll_record(struct poll *poll, const struct reply *reply);

#endif
