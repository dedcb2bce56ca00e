/* One freshet, reduced to its signals and to what it reads of a world's upstream. */
#ifndef FRESHET_TESTS_PROCESS_H
#define FRESHET_TESTS_PROCESS_H

#include "freshet/signal/signals.h"
#include "world.h"

struct process {
    const struct world *world;
    struct settings *settings;
    struct wheel *wheel;
    struct signals *signals;
    millis read_at;
};

/* `yaml` is a configuration without its `upstream`. Nothing has been read yet. */
struct process process_start(const struct world *world, const char *yaml);
void process_stop(struct process *process);

/* A process with the samples of another, and none of its remembered answers. */
struct process process_inherit(const struct process *old, const char *yaml);

/*
 * Reads what is new, along with samples that it has had before, and fires the timers. With a seed,
 * the series come in any order, and some samples of the last second wait for the next read.
 */
void process_read(struct process *process, uint64_t *seed);

/* What a scaler gets for a query about a time. False if it is refused. */
bool process_ask(const struct process *process, const char *query, millis time, struct arena *arena,
                 struct elements *elements, struct error *error);

#endif
