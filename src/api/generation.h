/* One configuration at work. A reload makes a new one, so nothing live is ever edited. */
#ifndef FRESHET_API_GENERATION_H
#define FRESHET_API_GENERATION_H

#include "freshet/ingest/sync.h"
#include "freshet/signal/signals.h"

struct shared_settings {
    struct settings *settings;
    unsigned holders;
};

struct generation {
    struct shared_settings *shared;
    const struct settings *settings;
    struct worker *worker;
    struct wheel *wheel;
    struct signals *signals;
    struct sync *sync; /* NULL once it is retired */
    uint64_t number;
    uint64_t counted_excess;
    unsigned holders; /* the service, and each sliced request */
};

struct shared_settings *shared_settings_new(struct settings *settings);

struct generation *generation_new(struct reader *reader, struct shared_settings *shared,
                                  uint64_t number, struct sync_hooks hooks);
struct generation *generation_hold(struct generation *generation);
void generation_release(struct generation *generation);

/* Brings the counter of the limits on a signal's size up to date. */
void generation_count_excess(struct generation *generation);

/* Stops its reads and gives up the service's hold. NULL is allowed. */
void generation_retire(struct generation *generation);

#endif
