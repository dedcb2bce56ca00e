/* The state of one load, and the places in the file that its errors point to. */
#ifndef FRESHET_CONFIG_LOADER_H
#define FRESHET_CONFIG_LOADER_H

#include "freshet/config/settings.h"

#include "document.h"

/* Settings, with everything that they point to. */
struct loaded {
    struct settings settings;
    struct arena arena;
    struct ARRAY(struct promql_query *) queries;
};

struct loader {
    struct loaded *loaded;
    struct arena scratch; /* ends with the load */
    const char *path;     /* NULL when there is no file */
    struct error *error;
};

struct place {
    const char *key;         /* from the top, as in "signals[load].weight"; or a flag */
    size_t line;             /* of the nearest key that is written; 0 outside the file */
    const struct node *node; /* NULL when the key is left out */
};

/* The place of a key within a map, whether it is written there or not. */
struct place place_of_key(struct loader *loader, struct place map, const char *key);
struct place place_of_entry(struct loader *loader, struct place map, const struct entry *entry);
struct place place_of_item(struct loader *loader, struct place list, size_t index);
bool place_has(struct place map, const char *key);

void loader_report(struct loader *loader, struct place place, const char *format, ...)
    __attribute__((format(printf, 3, 4)));

/* FAIL() with the file, line and key put first. */
#define REJECT(loader, place, ...) (loader_report(loader, place, __VA_ARGS__), false)
#define REJECT_KEY(loader, map, key, ...)                                                          \
    REJECT(loader, place_of_key(loader, map, key), __VA_ARGS__)

/* A value for a message: quoted, escaped and cut short. Never pass it a secret. */
const char *loader_quote(struct loader *loader, struct text value);

/* Moves a piece of a message into scratch memory, and frees the buffer. */
const char *loader_keep(struct loader *loader, struct buffer *buffer);

#endif
