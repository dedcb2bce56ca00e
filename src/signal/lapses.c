#include "lapses.h"

void lapses_add(struct lapses *lapses, struct labels labels, millis ended_at)
{
    if (lapses->ring.count < MOST_LAPSES) {
        ARRAY_PUSH(&lapses->ring, (struct lapse){0});
    }
    struct lapse *lapse = &lapses->ring.items[lapses->total++ % MOST_LAPSES];
    buffer_clear(&lapse->labels);
    buffer_add(&lapse->labels, labels.packed);
    lapse->ended_at = ended_at;
}

void lapses_inherit(struct lapses *lapses, const struct lapses *old)
{
    lapses_free(lapses);
    ARRAY_EACH(lapse, &old->ring) {
        lapses_add(lapses, (struct labels){buffer_text(&lapse->labels)}, lapse->ended_at);
    }
    lapses->total = old->total;
}

void lapses_free(struct lapses *lapses)
{
    ARRAY_EACH(lapse, &lapses->ring) {
        buffer_free(&lapse->labels);
    }
    ARRAY_FREE(&lapses->ring);
    lapses->total = 0;
}

const struct lapse *lapses_find(const struct lapses *lapses, const struct selector *selector)
{
    const struct lapse *last = NULL;
    ARRAY_EACH(lapse, &lapses->ring) {
        if (selector_surely_matches(selector, (struct labels){buffer_text(&lapse->labels)}) &&
            (!last || lapse->ended_at > last->ended_at)) {
            last = lapse;
        }
    }
    return last;
}
