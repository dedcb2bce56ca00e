#include "decision.h"

#include "freshet/net/log.h"
#include "freshet/net/stats.h"
#include "polls.h"

static const struct {
    const char *name;
    enum histogram_id histogram;
} channels[] = {
    [CHANNEL_HTTP] = {"http", HISTOGRAM_DECISION_HTTP},
    [CHANNEL_GRPC] = {"grpc", HISTOGRAM_DECISION_GRPC},
    [CHANNEL_STREAM] = {"stream", HISTOGRAM_DECISION_STREAM},
};

void decision_record_age(enum channel channel, struct text query, millis origin, millis now)
{
    if (origin == NO_ORIGIN) {
        return;
    }
    millis age = time_max(now - origin, 0);
    stats_observe(channels[channel].histogram, time_seconds(age));
    LOG_DEBUG("answered", log_string("channel", channels[channel].name), log_text("query", query),
              log_duration("age", age));
}

void decision_record(enum channel channel, const struct reply *reply)
{
    int status = reply->error ? http_status_of(reply->error->kind) : reply->status;
    if (reply->is_about_past || status / 100 == 4) {
        return;
    }
    struct poll *poll = reply->grounds.poll;
    millis origin = status == 200 ? reply->origin : NO_ORIGIN;
    if (poll) {
        cadence_add(&poll->cadence, (struct beat){reply->now, origin}, status != 200,
                    reply->interval);
    }
    decision_record_age(channel, poll ? promql_text(poll->query) : TEXT(""), origin, reply->now);
}
