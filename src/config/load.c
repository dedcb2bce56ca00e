#include "freshet/config/load.h"

#include "freshet/base/memory.h"

#include "checks.h"
#include "field.h"

static struct node *scalar_new(struct loader *loader, struct text text)
{
    struct node *node = arena_alloc(&loader->scratch, 1, sizeof *node);
    *node = (struct node){.kind = NODE_SCALAR, .text = arena_copy(&loader->scratch, text)};
    return node;
}

/* A flag is read by the same row as the key that it overrides. */
static bool override(struct loader *loader, const char *flag, const char *key, const char *value)
{
    return !value ||
           field_read(loader, (struct place){flag, 0, scalar_new(loader, text_of(value))},
                      section_find(&settings_section, text_of(key)), &loader->loaded->settings);
}

static bool override_urls(struct loader *loader, const struct texts *urls)
{
    struct node list = {.kind = NODE_LIST};
    ARRAY_EACH(url, urls) {
        struct entry item = {.value = scalar_new(loader, *url)};
        ARENA_PUSH(&loader->scratch, &list.entries, item);
    }
    return urls->count == 0 || field_read(loader, (struct place){"--upstream", 0, &list},
                                          section_find(&upstream_section, TEXT("urls")),
                                          &loader->loaded->settings.upstream);
}

static bool apply_overrides(struct loader *loader, const struct overrides *overrides)
{
    return override_urls(loader, &overrides->upstream_urls) &&
           override(loader, "--listen", "listen", overrides->listen) &&
           override(loader, "--grpc-listen", "grpc_listen", overrides->grpc_listen) &&
           override(loader, "--log-level", "log_level", overrides->log_level);
}

static bool load(struct loader *loader, struct text yaml, const struct overrides *overrides)
{
    struct place root = {.key = ""};
    if (loader->path || yaml.length > 0) {
        loader->path = loader->path ? loader->path : "configuration";
        root.node = document_parse(&loader->scratch, yaml, loader->path, loader->error);
        if (!root.node) {
            return false;
        }
        root.line = root.node->line;
    }
    struct settings *settings = &loader->loaded->settings;
    if (!section_read(loader, root, &settings_section, settings) ||
        (overrides && !apply_overrides(loader, overrides)) ||
        !check_references(loader, place_of_key(loader, root, "signals"), settings) ||
        !check_network(loader, root, settings)) {
        return false;
    }
    ARRAY_EACH(signal, &settings->signals) {
        signal->fingerprint = section_hash(&signal_section, signal, 0);
    }
    return true;
}

struct settings *settings_load(struct text yaml, const char *path,
                               const struct overrides *overrides, struct error *error)
{
    struct loaded *loaded = memory_new(1, sizeof *loaded);
    struct loader loader = {.loaded = loaded, .path = path, .error = error};
    bool is_loaded = load(&loader, yaml, overrides);
    arena_free(&loader.scratch);
    if (!is_loaded) {
        settings_free(&loaded->settings);
        return NULL;
    }
    return &loaded->settings;
}

void settings_free(struct settings *settings)
{
    if (!settings) {
        return;
    }
    struct loaded *loaded = CONTAINER_OF(settings, struct loaded, settings);
    ARRAY_EACH(query, &loaded->queries) {
        promql_free(*query);
    }
    arena_free(&loaded->arena);
    free(loaded);
}
