/* One signal, and the index that arranges its raw series into groups and backends. */
#ifndef FRESHET_SIGNAL_SIGNAL_H
#define FRESHET_SIGNAL_SIGNAL_H

#include "freshet/signal/report.h"
#include "lapses.h"
#include "tree.h"

/* A group that fell wholly silent is refused for this long, where another would be absent. */
#define SILENCE_TIME DAY

enum role {
    ROLE_INPUT,
    ROLE_WEIGHT,
    ROLE_SUBTRACT,
    ROLE_READY,
    ROLE_CURRENT,
    ROLE_COUNT,
};

/* What is left of series that were forgotten. */
struct remains {
    millis ended_at;  /* when the last one ended cleanly */
    millis silent_at; /* when the last one was given up as silent */
};

#define NO_REMAINS ((struct remains){TIME_MIN, TIME_MIN})

static inline bool remains_are_silent(const struct remains *remains, millis time)
{
    return remains->silent_at > remains->ended_at && time < remains->silent_at + SILENCE_TIME;
}

/* One of a signal's selectors. */
struct source {
    struct subscriber subscriber;
    struct signal *signal;
    const struct promql_use *use; /* NULL if the signal has none in this role */
    struct feed *feed;
    struct cell root; /* backend, then copy if there can be copies, then series; not for input */
    struct remains remains;
};

struct group {
    struct table_entry entry;
    size_t slot;
    uint64_t key;     /* of its `by` labels */
    struct cell root; /* backend if it can have several series, copy likewise, then series */
    struct remains remains;
    struct timer expiry; /* armed while it has no series */

    /* All that a remembered answer needs, next to the labels' text, which follows the struct. */
    struct signal *signal;
    struct memo *memo;
    struct labels labels; /* those of the derived series, name included */
};

struct signal {
    struct table_entry entry;
    struct signals *signals;
    const struct signal_settings *settings;

    /* Of an `expr` or a `saturation`. The rest is for an `input`. */
    struct ARRAY(struct signal *) operands;

    struct source sources[ROLE_COUNT];
    millis history;
    struct table cells;
    struct table groups;
    struct ARRAY(struct group *) slots; /* NULL where a group was */
    struct ARRAY(size_t) free_slots;
    struct cell by_label; /* label, then group */
    size_t silent_group_count;
    struct lapses lapses;
};

struct signals {
    const struct settings *settings;
    struct wheel *wheel;
    struct store *store;
    struct signal *items;
    struct table by_name;
    struct arena scratch;
    uint64_t excess_group_count; /* groups that were made past their signal's limit */
};

/* index.c */
void index_init(struct signal *signal);
void index_free(struct signal *signal);
void index_inherit_group(struct signal *signal, const struct group *old);
bool index_has_too_many_groups(const struct signal *signal);
struct group *index_find_group(const struct signal *signal, struct labels labels);

/* Whether the children of a group's root are backends above series, or already series or copies. */
bool index_has_backend_level(const struct signal *signal);

/* The labels that tell a series' backend from the others of its group. */
struct labels index_backend_labels(const struct signal *signal, struct labels series,
                                   struct arena *arena);

struct tolerance source_tolerance(const struct source *source);

/* How long before a time lie the samples that an answer for it is computed from. */
millis signal_reach(const struct signal *signal);

#endif
