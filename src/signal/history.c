#include "freshet/signal/history.h"

struct track {
    struct table_entry entry;
    struct labels labels;
    struct evidence evidence;
    struct ARRAY(struct sample) samples;
};

struct history {
    struct arena arena;
    struct table by_labels;
    struct ARRAY(struct track *) tracks;
    size_t point_count;
};

struct history *history_new(void)
{
    return memory_new(1, sizeof(struct history));
}

void history_free(struct history *history)
{
    if (!history) {
        return;
    }
    ARRAY_EACH(track, &history->tracks) {
        ARRAY_FREE(&(*track)->samples);
    }
    table_free(&history->by_labels, NULL);
    arena_free(&history->arena);
    free(history);
}

static struct track *obtain_track(struct history *history, struct labels labels)
{
    uint64_t hash = labels_hash(labels);
    TABLE_EACH_MATCH(known, struct track, entry, &history->by_labels, hash) {
        if (labels_equal(known->labels, labels)) {
            return known;
        }
    }
    struct track *track = arena_alloc(&history->arena, 1, sizeof *track);
    track->labels = labels_copy(&history->arena, labels);
    table_add(&history->by_labels, &track->entry, hash);
    ARENA_PUSH(&history->arena, &history->tracks, track);
    return track;
}

void history_add(struct history *history, const struct elements *elements, millis time)
{
    ARRAY_EACH(element, elements) {
        if (!element->evidence.refusal) {
            struct track *track = obtain_track(history, element->labels);
            track->evidence =
                (struct evidence){element->evidence.origin, .backends = element->evidence.backends};
            ARRAY_PUSH(&track->samples, (struct sample){time, element->value});
            history->point_count++;
        }
    }
}

void history_annotate(struct history *history, const struct elements *elements)
{
    ARRAY_EACH(element, elements) {
        obtain_track(history, element->labels)->evidence = element->evidence;
    }
}

void history_mark_ended(struct history *history, millis time)
{
    ARRAY_EACH(each, &history->tracks) {
        struct track *track = *each;
        const struct samples samples = {track->samples.items, track->samples.count};
        if (samples.count > 0 && samples_last(samples).time < time &&
            !sample_is_marker(samples_last(samples))) {
            ARRAY_PUSH(&track->samples, sample_marker(time));
        }
    }
}

size_t history_point_count(const struct history *history)
{
    return history->point_count;
}

static int compare_ranges(const void *a, const void *b)
{
    return labels_compare(((const struct promql_range *)a)->labels,
                          ((const struct promql_range *)b)->labels);
}

struct promql_matrix history_matrix(struct history *history, struct arena *arena)
{
    struct promql_matrix matrix = {.complete_at = NO_ORIGIN};
    ARRAY_EACH(each, &history->tracks) {
        const struct track *track = *each;
        size_t count = track->samples.count;
        struct sample *samples = arena_alloc(arena, count, sizeof *samples);
        if (count > 0) {
            memcpy(samples, track->samples.items, count * sizeof *samples);
        }
        ARENA_PUSH(arena, &matrix.series,
                   (struct promql_range){
                       labels_copy(arena, track->labels), {samples, count}, track->evidence});
    }
    ARRAY_SORT(&matrix.series, compare_ranges);
    return matrix;
}
