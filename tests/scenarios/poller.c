#include "poller.h"

#include "../unit/unit.h"

#include <math.h>

struct poller poller_start(struct world *world, const char *query)
{
    struct error error;
    struct poller poller = {world, promql_parse(text_of(query), &error),
                            .wheel = wheel_new(world->now)};
    REQUIRE(poller.query);
    poller.guard =
        guard_new(poller.query, (struct guard_settings){.ttl = 5 * MINUTE}, poller.wheel);
    return poller;
}

void poller_stop(struct poller *poller)
{
    guard_free(poller->guard);
    wheel_free(poller->wheel);
    promql_free(poller->query);
}

/* What the upstream has of a series; nothing unless the selector matches it. */
static struct samples stored(const struct poller *poller, const struct selector *selector,
                             const struct metric *metric)
{
    bool matches;
    struct error error;
    REQUIRE(selector_test(selector, metric->labels, &matches, &error));
    bool is_up = text_is(labels_get(metric->labels, LABEL_NAME), "up");
    return samples_until((struct samples){metric->stored.items, matches ? metric->stored.count : 0},
                         poller->world->now - (is_up ? 0 : poller->delay));
}

static struct batch read_wanted(struct poller *poller, const struct wanted *wanted)
{
    struct batch batch = {0};
    poller->read_count += wanted->selectors.count;
    ARRAY_EACH(pod, &poller->world->pods) {
        millis since = wanted->since;
        ARRAY_EACH(instance, &wanted->instances) {
            since = text_equal(*instance, (*pod)->name) ? wanted->instances_since : since;
        }
        ARRAY_EACH(metric, &(*pod)->metrics) {
            ARRAY_EACH(selector, &wanted->selectors) {
                struct samples read = samples_after(stored(poller, selector, *metric), since - 1);
                batch_add(&batch, (*metric)->labels, read.items, read.count);
                poller->sample_count += read.count;
            }
        }
    }
    return batch;
}

static void take_history(struct poller *poller, const struct wanted *wanted)
{
    struct batch batch = read_wanted(poller, wanted);
    guard_take(poller->guard, &batch, INTAKE_HISTORY, poller->world->now);
    batch_free(&batch);
}

void poller_read_series(struct poller *poller)
{
    millis now = poller->world->now;
    struct arena arena = {0};
    struct wanted wanted = guard_wants_series(poller->guard, now, &arena);
    struct batch batch = read_wanted(poller, &wanted);
    guard_take_series(poller->guard, &batch, wanted.since, now,
                      guard_has_looked(poller->guard) ? INTAKE_RECENT : INTAKE_HISTORY, now);
    batch_free(&batch);

    wanted = guard_wants_lookback(poller->guard, now, &arena);
    ARRAY_EACH(pod, &poller->world->pods) {
        if ((*pod)->state == POD_FAILING) {
            ARENA_PUSH(&arena, &wanted.instances, (*pod)->name);
        }
    }
    take_history(poller, &wanted);
    arena_free(&arena);
}

void poller_read_targets(struct poller *poller)
{
    struct arena arena = {0};
    const struct wanted wanted = guard_wants_targets(poller->guard, poller->world->now, &arena);
    take_history(poller, &wanted);
    guard_finish_look(poller->guard, &wanted, poller->world->now);
    arena_free(&arena);
}

static double instant_value(struct samples samples, millis time)
{
    bool is_live = samples.count > 0 && time - samples_last(samples).time <= 5 * MINUTE;
    return is_live ? samples_last(samples).value : NAN;
}

/* Like Prometheus's: it reaches an end of the range only if a sample lies near that. */
static double rate_value(struct samples samples, millis time, millis range)
{
    samples = samples_after(samples, time - range);
    struct sample first = {0};
    struct sample last = {0};
    size_t count = 0;
    for (size_t i = 0; i < samples.count; i++) {
        if (!sample_is_marker(samples.items[i])) {
            last = samples.items[i];
            first = count++ ? first : last;
        }
    }
    if (count < 2) {
        return NAN;
    }
    millis span = last.time - first.time;
    millis step = span / (millis)(count - 1);
    millis covered = span;
    const millis ends[] = {first.time - (time - range), time - last.time};
    for (size_t i = 0; i < COUNT_OF(ends); i++) {
        covered += ends[i] < step * 11 / 10 ? ends[i] : step / 2;
    }
    return round((last.value - first.value) / time_seconds(span) * (double)covered / (double)range);
}

static struct query_summary upstream_answer(const struct poller *poller, millis time)
{
    const struct promql_use *use = promql_uses(poller->query)->items;
    struct query_summary answer = {.time = time};
    ARRAY_EACH(pod, &poller->world->pods) {
        ARRAY_EACH(metric, &(*pod)->metrics) {
            struct samples samples = samples_until(stored(poller, use->selector, *metric), time);
            double value =
                use->range ? rate_value(samples, time, use->range) : instant_value(samples, time);
            if (!isnan(value)) {
                answer.value += value;
                answer.count = 1;
                answer.has_value = true;
            }
        }
    }
    return answer;
}

struct outcome poller_poll(struct poller *poller)
{
    millis now = poller->world->now;
    wheel_advance(poller->wheel, now, SIZE_MAX);
    const struct query_summary answer = upstream_answer(poller, now);
    if (guard_is_due(poller->guard, now) ||
        (poller->has_sound && ruling_is_lower(&answer, &poller->sound))) {
        poller_read_series(poller);
        poller_read_targets(poller);
    }
    struct outcome outcome = {.losses = guard_assess(poller->guard, now)};
    if (outcome.losses.lost_at == TIME_MAX) {
        poller->sound = answer;
        poller->has_sound = true;
    }
    const struct query_summary baseline = outcome.losses.is_past_lost
                                              ? poller->sound
                                              : upstream_answer(poller, outcome.losses.lost_at - 1);
    struct error error;
    outcome.ruling = ruling_for(&outcome.losses, &answer, &baseline, &error);
    outcome.value = outcome.ruling == RULING_PASS   ? answer.value
                    : outcome.ruling == RULING_HOLD ? baseline.value
                                                    : NAN;
    return outcome;
}
