/* Why a selector matches no group: the first thing to know about an empty answer. */
#include "answer.h"

/* The selector may be NULL. */
static const struct group *find_any(const struct signal *signal, const struct selector *selector)
{
    ARRAY_EACH(slot, &signal->slots) {
        if (*slot && (!selector || selector_surely_matches(selector, (*slot)->labels))) {
            return *slot;
        }
    }
    return NULL;
}

static const char *suggest(const struct signal *signal, struct arena *arena)
{
    const struct group *example = find_any(signal, NULL);
    if (!example) {
        return arena_printf(arena, "the signal's input, %.*s, selects no series at present",
                            TEXT_FORMAT(promql_text(signal->settings->input)));
    }
    return arena_printf(arena, "compare its labels with those of a group that exists, such as %s",
                        labels_describe(arena, example->labels));
}

static struct recollection recall_unmatched(const struct signal *signal,
                                            const struct selector *selector, millis now,
                                            struct arena *arena)
{
    const struct lapse *lapse = lapses_find(&signal->lapses, selector);
    if (lapse) {
        return (struct recollection){
            PRESENCE_EXPIRED,
            arena_printf(arena, "it matched %s, whose last series ended %s ago and is forgotten",
                         labels_describe(arena, (struct labels){buffer_text(&lapse->labels)}),
                         time_describe(time_floor(now - lapse->ended_at, SECOND)).text),
        };
    }
    if (answer_read_at(signal) == TIME_MIN) {
        return (struct recollection){PRESENCE_UNKNOWN, "the upstream has not been read yet"};
    }
    if (signal->lapses.total > MOST_LAPSES) {
        return (struct recollection){
            PRESENCE_UNKNOWN,
            arena_printf(arena, "it matches no group now, nor any of the last %d to expire; %s",
                         MOST_LAPSES, suggest(signal, arena)),
        };
    }
    return (struct recollection){
        PRESENCE_NEVER,
        arena_printf(arena, "it has matched no group since the signal's history was first read; %s",
                     suggest(signal, arena)),
    };
}

struct recollection signal_recall(const struct signal *signal, const struct selector *selector,
                                  millis now, struct arena *arena)
{
    if (find_any(signal, selector)) {
        return (struct recollection){PRESENCE_CURRENT, NULL};
    }
    struct recollection recollection = recall_unmatched(signal, selector, now, arena);
    if (signal->settings->absent == ABSENT_ZERO && recollection.presence != PRESENCE_UNKNOWN) {
        recollection.note = arena_printf(
            arena, "%s; with `absent: zero`, a group that is not there is 0", recollection.note);
    }
    return recollection;
}
