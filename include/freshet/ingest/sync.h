/* Keeps a store current: reads its history and then what is new, takes pushes, turns its wheel. */
#ifndef FRESHET_INGEST_SYNC_H
#define FRESHET_INGEST_SYNC_H

#include "freshet/ingest/external_labels.h"
#include "freshet/ingest/reader.h"
#include "freshet/series/store.h"

struct sync_hooks {
    loop_callback *ready;   /* once: the history is read, or the first attempt at it has failed */
    loop_callback *changed; /* after each read or push that went into the store */
    void *context;
};

/* The store's feeds must be complete. It reads nothing until sync_start(). */
struct sync *sync_new(struct reader *reader, struct store *store, struct wheel *wheel,
                      struct sync_hooks hooks);
void sync_free(struct sync *sync);

/*
 * Hooks are called from the loop, and may free anything but this sync. Only the first call counts.
 */
void sync_start(struct sync *sync);
bool sync_is_ready(const struct sync *sync);
bool sync_uses_query_api(const struct sync *sync);

/* Makes no further reads, for when the upstream is no longer the store's. */
void sync_stop(struct sync *sync);

/* A remote write is this call, sync_push() for each series, and sync_end_push(). */
bool sync_begin_push(struct sync *sync, struct batch *batch, struct error *error);
void sync_push(struct sync *sync, const struct batch_series *series, size_t count);
void sync_end_push(struct sync *sync);

#endif
