#include "freshet/series/batch.h"

static int compare_times(const void *a, const void *b)
{
    millis left = ((const struct sample *)a)->time;
    millis right = ((const struct sample *)b)->time;
    return COMPARE_NUMBERS(left, right);
}

static bool is_rising(const struct sample *samples, size_t count)
{
    for (size_t i = 1; i < count; i++) {
        if (samples[i - 1].time >= samples[i].time) {
            return false;
        }
    }
    return true;
}

/* Returns how many samples are left. */
static size_t put_in_order(struct sample *samples, size_t count)
{
    qsort(samples, count, sizeof *samples, compare_times);
    size_t kept = 1;
    for (size_t i = 1; i < count; i++) {
        if (samples[i].time != samples[kept - 1].time) {
            samples[kept++] = samples[i];
        }
    }
    return kept;
}

void batch_add(struct batch *batch, struct labels labels, const struct sample *samples,
               size_t count)
{
    if (count == 0) {
        return;
    }
    struct sample *copy = arena_alloc(&batch->arena, count, sizeof *copy);
    memcpy(copy, samples, count * sizeof *copy);
    if (!is_rising(copy, count)) {
        count = put_in_order(copy, count);
    }
    ARRAY_PUSH(&batch->series, (struct batch_series){labels, {copy, count}});
}

void batch_free(struct batch *batch)
{
    ARRAY_FREE(&batch->series);
    arena_free(&batch->arena);
}
