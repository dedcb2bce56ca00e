/* A passed-through query: the series behind each selector, and the way to the guard's ruling. */
#include "explain.h"
#include "polls.h"

#define STEP(...) json_string(json, NULL, arena_printf(arena, __VA_ARGS__))

static struct duration_text ago(millis time, millis now)
{
    return time_describe(time_floor(time_max(now - time, 0), SECOND));
}

static const char *describe_answer(const struct query_summary *answer, struct arena *arena)
{
    if (answer->has_value) {
        return arena_printf(arena, "%g", answer->value);
    }
    return answer->count == 0 ? "empty" : arena_printf(arena, "%zu elements", answer->count);
}

static const char *describe_ruling(const struct reply *reply)
{
    const struct grounds *grounds = &reply->grounds;
    if (reply->kind == REPLY_HELD) {
        return "the answer fell while scrapes fail, so the baseline is given, with its true age";
    }
    if (reply->kind != REPLY_PASSED) {
        return "the answer cannot be trusted, so it is refused and a scaler keeps its replicas";
    }
    if (grounds->losses.lost_at == TIME_MAX) {
        return "no series is lost, so the answer passes unchanged";
    }
    if (grounds->baseline) {
        return "the answer is no lower than the baseline, so it passes: scaling up is not blocked";
    }
    return grounds->answer.count > 1 ? "no scaler reads several elements, so the answer passes"
                                     : "too few series are lost to step in, so the answer passes";
}

static void write_steps(struct json *json, const struct reply *reply, struct arena *arena)
{
    const struct grounds *grounds = &reply->grounds;
    if (poll_answer_count(grounds->poll) == 0) {
        STEP("no scaler has asked this with the same credentials, tenant and parameters, so the "
             "guard knows only what it has just read");
    }
    STEP("the upstream's answer is %s", describe_answer(&grounds->answer, arena));
    if (grounds->losses.lost_at != TIME_MAX) {
        STEP("series began to be lost %s ago, and coverage is %.0f%%",
             ago(grounds->losses.lost_at, reply->now).text,
             100 * losses_coverage(&grounds->losses));
    }
    if (grounds->baseline) {
        STEP("the baseline, its answer before that, is %s",
             describe_answer(&grounds->baseline->summary, arena));
    }
    STEP("%s", describe_ruling(reply));
}

static struct recollection recall(const struct guarded_selector *selector, size_t series_count,
                                  millis now, struct arena *arena)
{
    if (series_count > 0) {
        return (struct recollection){PRESENCE_CURRENT, NULL};
    }
    if (selector->ended_at != TIME_MIN) {
        return (struct recollection){
            PRESENCE_EXPIRED, arena_printf(arena, "its last series ended %s ago and is forgotten",
                                           ago(selector->ended_at, now).text)};
    }
    return (struct recollection){
        PRESENCE_NEVER, "the guard has seen no series of it; check the metric's name and labels"};
}

/* A selector that the query uses twice has its series listed twice, in the same order. */
static struct backend_reports series_of(const struct guarded_list *list, const char *selector,
                                        struct arena *arena)
{
    struct backend_reports found = {0};
    ARRAY_EACH(series, list) {
        if (series->selector != selector) {
            continue;
        }
        if (found.count > 0 && labels_equal(series->labels, found.items[0].labels)) {
            break;
        }
        /* The guard does not read `up` for a fresh series, so what it has of that is old. */
        enum target_state target = series->state == STATE_FRESH ? TARGET_UNKNOWN : series->target;
        ARENA_PUSH(arena, &found,
                   (struct backend_report){series->labels, series->state, target,
                                           series->newest.value, 1, series->newest.time});
    }
    return found;
}

static void write_selectors(struct json *json, const struct reply *reply, struct arena *arena)
{
    const struct guard *guard = reply->grounds.poll->lookout.guard;
    const struct guarded_list list = guard_list(guard, reply->grounds.time, arena);
    const struct guarded_selectors selectors = guard_selectors(guard, arena);
    ARRAY_EACH(selector, &selectors) {
        struct backend_reports series = series_of(&list, selector->feed->text, arena);
        uint32_t counts[STATE_COUNT] = {0};
        ARRAY_EACH(each, &series) {
            counts[each->state]++;
        }
        json_begin_object(json, NULL);
        json_string(json, "selector", selector_describe(arena, selector->feed->selector));
        findings_write_presence(json, recall(selector, series.count, reply->now, arena));
        findings_write_counts(json, counts);
        findings_write_backends(json, &series, EXPLAIN_MOST_BACKENDS, reply->now, arena);
        json_end_object(json);
    }
}

/* Series are shown only once the upstream has just answered this caller, and so accepts them. */
void explain_guard(struct json *json, const struct reply *reply, struct arena *arena)
{
    json_begin_array(json, "selectors");
    if (reply->grounds.is_judged) {
        write_selectors(json, reply, arena);
    }
    json_end_array(json);

    json_begin_array(json, "steps");
    if (reply->grounds.is_judged) {
        write_steps(json, reply, arena);
    } else if (reply->guard_off) {
        STEP("the guard is off, because %s", reply->guard_off);
    }
    json_end_array(json);
}
