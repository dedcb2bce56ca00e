#include "generation.h"

#include "freshet/config/load.h"
#include "freshet/net/stats.h"

struct shared_settings *shared_settings_new(struct settings *settings)
{
    struct shared_settings *shared = memory_new(1, sizeof *shared);
    shared->settings = settings;
    return shared;
}

struct generation *generation_new(struct reader *reader, struct shared_settings *shared,
                                  uint64_t number, struct sync_hooks hooks)
{
    struct generation *generation = memory_new(1, sizeof *generation);
    shared->holders++;
    generation->shared = shared;
    generation->settings = shared->settings;
    generation->number = number;
    generation->worker = reader->worker;
    generation->wheel = wheel_new(reader_now(reader));
    generation->signals = signals_new(shared->settings, generation->wheel);
    generation->sync =
        sync_new(reader, signals_store(generation->signals), generation->wheel, hooks);
    return generation_hold(generation);
}

struct generation *generation_hold(struct generation *generation)
{
    generation->holders++;
    return generation;
}

static void free_signals(void *context)
{
    struct generation *generation = context;
    signals_free(generation->signals);
    generation->signals = NULL;
}

static void free_generation(void *context)
{
    struct generation *generation = context;
    free_signals(generation);
    wheel_free(generation->wheel);
    if (--generation->shared->holders == 0) {
        settings_free(generation->shared->settings);
        free(generation->shared);
    }
    free(generation);
}

void generation_release(struct generation *generation)
{
    /* Freeing a million series takes about a second. */
    static const struct job_steps steps = {.work = free_signals, .release = free_generation};
    if (--generation->holders == 0) {
        worker_submit(generation->worker, &steps, generation);
    }
}

void generation_count_excess(struct generation *generation)
{
    uint64_t excess = signals_excess(generation->signals);
    stats_add(STAT_LIMIT_SIGNAL_SIZE, (double)(excess - generation->counted_excess));
    generation->counted_excess = excess;
}

void generation_retire(struct generation *generation)
{
    if (generation) {
        sync_free(generation->sync);
        generation->sync = NULL;
        generation_release(generation);
    }
}
