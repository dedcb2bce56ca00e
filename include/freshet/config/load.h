/* From the text of a YAML file to settings. Nothing here opens a file. */
#ifndef FRESHET_CONFIG_LOAD_H
#define FRESHET_CONFIG_LOAD_H

#include "freshet/config/settings.h"

#define SETTINGS_MAX_BYTES ((size_t)16 << 20)
#define SETTINGS_DEFAULT_LISTEN "127.0.0.1:9490"

/* Command-line flags, which win over the file. What is NULL or empty was not given. */
struct overrides {
    struct texts upstream_urls;
    const char *listen;
    const char *grpc_listen;
    const char *log_level;
};

/*
 * `path` names the text in errors, and relative paths in the text start from its folder; it is
 * NULL when there is no file, and only then may the text be empty. `overrides` may be NULL.
 * Nothing is borrowed from the arguments.
 * The error is ERROR_INVALID, reads "path:line: key: cause and cure", and never shows a secret.
 */
struct settings *settings_load(struct text yaml, const char *path,
                               const struct overrides *overrides, struct error *error);

/* Also ends the queries. NULL is allowed. */
void settings_free(struct settings *settings);

#endif
