#include "flight_state.h"
#include "freshet/guard/ruling.h"
#include "freshet/net/log.h"
#include "freshet/net/stats.h"
#include "freshet/wire/query_edit.h"

#define MOST_KEPT_SIZE ((size_t)256 << 10)
#define OFF_TIME (10 * MINUTE)

static bool is_kept(const struct kept_answer *kept)
{
    return kept->body.length > 0;
}

static void keep(struct kept_answer *kept, struct text body, const struct query_summary *summary,
                 millis time, millis origin)
{
    buffer_clear(&kept->body);
    if (body.length <= MOST_KEPT_SIZE) {
        buffer_add(&kept->body, body);
    }
    *kept = (struct kept_answer){kept->body, *summary, time, origin};
}

static void pass_unguarded(struct flight *flight, const char *reason)
{
    flight->reply.kind = REPLY_UNGUARDED;
    flight->reply.guard_off = reason;
    flight_land(flight);
}

static void switch_off(struct flight *flight, millis now)
{
    struct poll *poll = flight->poll;
    stats_count(STAT_LIMIT_GUARDED_SERIES);
    if (poll->polls) {
        LOG_WARN("a query selects too much to be guarded; a signal can take more series",
                 log_text("query", promql_text(poll->query)));
        poll_switch_off(poll, now + OFF_TIME, now);
    }
    pass_unguarded(flight, "the query selects too much");
}

static void hold(struct flight *flight, const struct kept_answer *baseline)
{
    struct reply *reply = &flight->reply;
    millis now = reader_now(&flight->service->reader);
    struct error not_one_element;
    reply->kind = REPLY_HELD;
    reply->summary = baseline->summary;
    reply->origin = time_min(baseline->origin, baseline->time);
    buffer_clear(&flight->body);
    if (!query_edit_stamp(&flight->body, buffer_text(&baseline->body), reply->origin, now,
                          &not_one_element)) {
        buffer_add(&flight->body, buffer_text(&baseline->body));
    }
    reply->body = buffer_text(&flight->body);
    flight_land(flight);
}

/* `baseline` may be NULL. */
static void rule(struct flight *flight, const struct kept_answer *baseline)
{
    struct reply *reply = &flight->reply;
    reply->grounds.baseline = baseline;
    enum ruling ruling = ruling_for(&flight->losses, &reply->summary,
                                    baseline ? &baseline->summary : NULL, &flight->error);
    if (ruling == RULING_REFUSE) {
        flight_fail(flight, &flight->error);
    } else if (ruling == RULING_HOLD && baseline) {
        hold(flight, baseline);
    } else {
        reply->kind = REPLY_PASSED;
        flight_land(flight);
    }
}

/* If the upstream has nothing for that time, the last sound answer stands in. */
static void rule_by_best_baseline(struct flight *flight)
{
    const struct poll *poll = flight->poll;
    bool has_baseline =
        is_kept(&poll->baseline) && poll->baseline.time == flight->losses.lost_at - 1;
    bool is_telling = has_baseline && !ruling_is_blank(&poll->baseline.summary);
    rule(flight, !is_telling && is_kept(&poll->sound) ? &poll->sound
                 : has_baseline                       ? &poll->baseline
                                                      : NULL);
}

static void take_baseline(void *context, struct http_response *response, const struct error *error)
{
    struct flight *flight = context;
    struct poll *poll = flight->poll;
    flight->call = NULL;
    struct query_summary summary;
    if (!error && response->status == 200 &&
        query_decode_summary(buffer_text(&response->body), &summary, &flight->error) &&
        (!summary.is_partial || flight->reply.summary.is_partial)) {
        millis time = flight->losses.lost_at - 1;
        keep(&poll->baseline, buffer_text(&response->body), &summary, time,
             guard_assess(poll->lookout.guard, time).origin);
    }
    rule_by_best_baseline(flight);
}

/* The upstream can say what it would have answered, so a restarted freshet needs no memory. */
static void ask_baseline(struct flight *flight)
{
    static const struct http_receiver receiver = {.done = take_baseline};
    const struct identity *identity = &flight->poll->identity;
    struct buffer target = {0};
    buffer_add_string(&target, "/api/v1/query?");
    buffer_add(&target, identity->parameters);
    form_encode_query(&target, promql_text(flight->poll->query), flight->losses.lost_at - 1);
    const struct upstream_request request = {
        .message = {HTTP_GET, buffer_text(&target), identity->headers,
                    .timeout = time_max(flight->deadline - loop_boot_time(), 1),
                    .max_body = MOST_ANSWER_SIZE},
        .lane = LANE_INSTANT,
        .uses_credentials = identity->uses_credentials,
    };
    flight->call = upstream_send(flight->service->reader.upstream, &request, &receiver, flight);
    buffer_free(&target);
}

static void find_baseline(struct flight *flight)
{
    const struct poll *poll = flight->poll;
    millis lost_at = flight->losses.lost_at;
    bool is_last_before =
        poll->sound.time < lost_at && poll->sound.time >= lost_at - flight->losses.interval;
    /* An upstream that has lost its data would answer for that time too, but wrongly. */
    if (is_kept(&poll->sound) && (is_last_before || flight->losses.is_past_lost)) {
        rule(flight, &poll->sound);
    } else if (is_kept(&poll->baseline) && poll->baseline.time == lost_at - 1) {
        rule_by_best_baseline(flight);
    } else {
        ask_baseline(flight);
    }
}

static bool has_fallen(const struct flight *flight)
{
    const struct kept_answer *sound = &flight->poll->sound;
    const struct query_summary *answer = &flight->reply.summary;
    return is_kept(sound) &&
           (answer->count < sound->summary.count || ruling_is_lower(answer, &sound->summary));
}

/* Without a look the answer passes, unless it has fallen and there is other cause for doubt. */
static void judge_blind(struct flight *flight)
{
    const struct query_summary *answer = &flight->reply.summary;
    bool was_lost = flight->poll->has_losses;
    bool is_blank = ruling_is_blank(answer) || (answer->has_value && answer->value == 0);
    if ((was_lost && (is_blank || has_fallen(flight))) ||
        (has_fallen(flight) && (is_blank || answer->is_partial))) {
        error_prefix(&flight->error, "the answer has fallen, and its series could not be checked");
        flight->error.kind = ERROR_UNAVAILABLE;
        flight_fail(flight, &flight->error);
        return;
    }
    LOG_DEBUG("the guard could not look", log_text("query", promql_text(flight->poll->query)),
              log_error(&flight->error));
    pass_unguarded(flight, "its series could not be read");
}

/* Sets the flight's losses, and returns the time whose samples the answer rests on. */
static millis assess(struct flight *flight, millis now)
{
    const struct guard *guard = flight->poll->lookout.guard;
    const struct query_summary *answer = &flight->reply.summary;
    millis shift = flight->bypasses_shift ? 0 : flight->service->reader.dialect.shift;
    millis time = flight->time == TIME_MAX && answer->has_value ? answer->time : flight->time;
    time = time_min(time, now - shift);
    flight->losses = guard_assess(guard, time);

    /* An upstream that answers from the past does not say from when, so a loss may not be over. */
    millis earliest = flight->departed_at - shift - SECOND;
    if (shift > 0 && earliest < time && !ruling_is_in_doubt(&flight->losses, answer)) {
        flight->losses = guard_assess(guard, earliest);
        return earliest;
    }
    return time;
}

/*
 * The look and the query are separate reads, and a scrape can end between them. Before a fall is
 * believed, whichever may have missed that scrape is repeated. Returns true if one is.
 */
static bool confirm_fall(struct flight *flight, millis time)
{
    const struct poll *poll = flight->poll;
    const struct query_summary *answer = &flight->reply.summary;
    if (ruling_is_in_doubt(&flight->losses, answer)) {
        return false;
    }
    if (poll->has_losses && !flight->has_asked_again &&
        (has_fallen(flight) || !is_kept(&poll->sound))) {
        flight->has_asked_again = true;
        flight_ask(flight);
        return true;
    }
    if (has_fallen(flight) && !flight->has_looked_after &&
        (!flight->has_looked || guard_awaits_scrape(poll->lookout.guard, time))) {
        flight_look(flight);
        return true;
    }
    return false;
}

void judge_answer(struct flight *flight)
{
    struct poll *poll = flight->poll;
    struct reply *reply = &flight->reply;
    millis now = reader_now(&flight->service->reader);
    if (flight->has_overfilled || guard_is_overflowing(poll->lookout.guard, now) ||
        (flight->has_look_failed && flight->error.kind == ERROR_TOO_LARGE)) {
        switch_off(flight, now);
        return;
    }
    if (flight->has_look_failed) {
        judge_blind(flight);
        return;
    }

    millis time = assess(flight, now);
    if (confirm_fall(flight, time)) {
        return;
    }
    poll->has_losses = ruling_is_in_doubt(&flight->losses, &reply->summary);
    reply->grounds = (struct grounds){poll, true, time, flight->losses, reply->summary, NULL};
    reply->origin = time_min(flight->losses.origin, time);
    reply->interval = flight->losses.interval;
    reply->coverage = losses_coverage(&flight->losses);
    if (flight->losses.lost_at == TIME_MAX &&
        (!is_kept(&poll->sound) || time >= poll->sound.time)) {
        keep(&poll->sound, reply->body, &reply->summary, time, reply->origin);
    }
    if (ruling_needs_baseline(&flight->losses, &reply->summary)) {
        find_baseline(flight);
    } else {
        rule(flight, NULL);
    }
}
