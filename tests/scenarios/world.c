#include "world.h"

#include "../unit/unit.h"
#include "freshet/promql/query.h"

struct pod *world_pod(struct world *world, struct text name, millis interval)
{
    ARRAY_EACH(known, &world->pods) {
        if (text_equal((*known)->name, name)) {
            return *known;
        }
    }
    struct pod *pod = arena_alloc(&world->arena, 1, sizeof *pod);
    millis phase = (millis)(world->pods.count * 382 + 50) % 1000 * interval / 1000;
    *pod = (struct pod){
        .name = arena_copy(&world->arena, name),
        .has_up = true,
        .has_markers = true,
        .interval = interval,
        .next_scrape = time_floor(world->now - phase, interval) + interval + phase,
    };
    world_metric(world, pod, "up");
    ARENA_PUSH(&world->arena, &world->pods, pod);
    return pod;
}

struct metric *world_metric(struct world *world, struct pod *pod, const char *selector)
{
    struct arena *arena = &world->arena;
    struct labels labels = labels_set(arena, (struct labels){0}, LABEL_JOB, TEXT("app"));
    labels = labels_set(arena, labels, LABEL_INSTANCE, pod->name);
    labels = labels_set(arena, labels, TEXT("pod"), pod->name);
    struct error error;
    struct promql_query *query = promql_parse(text_of(selector), &error);
    REQUIRE(query && promql_as_input(query));
    ARRAY_EACH(matcher, promql_as_input(query)->selector) {
        labels = labels_set(arena, labels, matcher->name, matcher->value);
    }
    promql_free(query);

    ARRAY_EACH(known, &pod->metrics) {
        if (labels_equal((*known)->labels, labels)) {
            return *known;
        }
    }
    struct metric *metric = arena_alloc(arena, 1, sizeof *metric);
    metric->labels = labels;
    ARENA_PUSH(arena, &pod->metrics, metric);
    return metric;
}

void world_expose(const struct world *world, struct metric *metric, double value, double slope)
{
    metric->value = value;
    metric->slope = slope;
    metric->set_at = world->now;
    metric->is_exposed = true;
}

double metric_value(const struct metric *metric, millis time)
{
    return metric->value + metric->slope * time_seconds(time - metric->set_at);
}

static void record(struct world *world, struct metric *metric, struct sample sample)
{
    metric->is_open = !sample_is_marker(sample);
    ARENA_PUSH(&world->arena, &metric->stored, sample);
}

/* A pod that has left gets only markers, stamped with the time of the scrape that it missed. */
static void scrape(struct world *world, struct pod *pod)
{
    millis time = pod->next_scrape;
    bool answers = pod->state == POD_ANSWERING;
    ARRAY_EACH(each, &pod->metrics) {
        struct metric *metric = *each;
        bool is_up = each == pod->metrics.items;
        if (is_up && pod->has_up && pod->state != POD_LEAVING) {
            record(world, metric, (struct sample){time, answers});
        } else if (answers && metric->is_exposed) {
            record(world, metric, (struct sample){time, metric_value(metric, time)});
        } else if (metric->is_open && (is_up || pod->has_markers)) {
            record(world, metric, sample_marker(time));
        }
    }
}

void world_advance(struct world *world, millis duration)
{
    world->now += duration;
    ARRAY_EACH(each, &world->pods) {
        struct pod *pod = *each;
        millis delay = pod->state == POD_LEAVING ? pod->interval * 11 / 10 : 0;
        while (pod->state != POD_GONE && pod->next_scrape + delay <= world->now) {
            if (!world->is_stopped) {
                scrape(world, pod);
            }
            pod->next_scrape += pod->interval;
            pod->state = pod->state == POD_LEAVING ? POD_GONE : pod->state;
        }
    }
}

void world_stop(struct world *world, bool loses_data)
{
    world->is_stopped = true;
    ARRAY_EACH(pod, &world->pods) {
        ARRAY_EACH(metric, &(*pod)->metrics) {
            (*metric)->is_open = false;
            (*metric)->stored.count = loses_data ? 0 : (*metric)->stored.count;
        }
    }
}
