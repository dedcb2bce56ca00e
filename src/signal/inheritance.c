#include "freshet/signal/inheritance.h"

#include "answer.h"

struct inheritance {
    struct signals *heir;
    struct signals *old;
    size_t series_cursor;
    size_t signal; /* of the heir */
    size_t slot;   /* of its predecessor */
};

struct inheritance *inheritance_new(struct signals *heir, struct signals *old)
{
    struct inheritance *inheritance = memory_new(1, sizeof *inheritance);
    *inheritance = (struct inheritance){.heir = heir, .old = old};
    store_name_heir(old->store, heir->store);
    return inheritance;
}

void inheritance_free(struct inheritance *inheritance)
{
    if (inheritance) {
        store_name_heir(inheritance->old->store, NULL);
        free(inheritance);
    }
}

/* The same signal in the old configuration, or NULL. */
static const struct signal *predecessor(const struct signals *old, const struct signal *signal)
{
    const struct signal *before = signals_find(old, signal->settings->name);
    bool is_same = signal->settings->input && before &&
                   before->settings->fingerprint == signal->settings->fingerprint;
    return is_same ? before : NULL;
}

static void inherit_remains(struct signal *signal, const struct signal *before)
{
    for (size_t role = 0; role < ROLE_COUNT; role++) {
        remains_add(&signal->sources[role].remains, &before->sources[role].remains);
    }
    lapses_inherit(&signal->lapses, &before->lapses);
}

/* The old signals' remains stand still meanwhile, since their store forgets nothing. */
static bool inherit_groups(struct inheritance *inheritance, size_t budget)
{
    for (struct signal *signal; (signal = signals_at(inheritance->heir, inheritance->signal));) {
        const struct signal *before = predecessor(inheritance->old, signal);
        if (budget-- == 0) {
            return false;
        }
        if (before && inheritance->slot == 0) {
            inherit_remains(signal, before);
        }
        if (!before || inheritance->slot == before->slots.count) {
            inheritance->signal++;
            inheritance->slot = 0;
            continue;
        }
        const struct group *group = before->slots.items[inheritance->slot++];
        if (group) {
            index_inherit_group(signal, group);
        }
    }
    return true;
}

bool inheritance_step(struct inheritance *inheritance, size_t budget, millis now)
{
    struct store *store = inheritance->heir->store;
    if (!store_inherit_series(store, inheritance->old->store, &inheritance->series_cursor, budget,
                              now) ||
        !inherit_groups(inheritance, budget)) {
        return false;
    }
    store_inherit_reads(store, inheritance->old->store);
    return true;
}
