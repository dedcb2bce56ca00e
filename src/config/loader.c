#include "loader.h"

#include <stdarg.h>
#include <stdio.h>

#define LONGEST_QUOTED 64

static const char *join(struct loader *loader, const char *parent, struct text key)
{
    const char *dot = *parent && key.length ? "." : "";
    return arena_printf(&loader->scratch, "%s%s%.*s", parent, dot, TEXT_FORMAT(key));
}

struct place place_of_entry(struct loader *loader, struct place map, const struct entry *entry)
{
    const char *key = join(loader, map.key, document_key_name(entry->key));
    return (struct place){key, entry->line, entry->value};
}

struct place place_of_key(struct loader *loader, struct place map, const char *key)
{
    const struct entry *entry = document_find(map.node, text_of(key));
    return entry ? place_of_entry(loader, map, entry)
                 : (struct place){join(loader, map.key, text_of(key)), map.line, NULL};
}

struct place place_of_item(struct loader *loader, struct place list, size_t index)
{
    const struct entry *item = &list.node->entries.items[index];
    const struct entry *name = document_find(item->value, TEXT("name"));
    struct place place = {list.key, item->line, item->value};
    if (name && name->value->text.length <= LONGEST_QUOTED &&
        labels_is_plain_metric_name(name->value->text)) {
        place.key = arena_printf(&loader->scratch, "%s[%s]", list.key, name->value->text.data);
    } else if (item->value->kind == NODE_MAP) {
        place.key = arena_printf(&loader->scratch, "%s[%zu]", list.key, index);
    }
    return place;
}

bool place_has(struct place map, const char *key)
{
    return document_find(map.node, text_of(key)) != NULL;
}

void loader_report(struct loader *loader, struct place place, const char *format, ...)
{
    char message[sizeof loader->error->message];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    error_format(loader->error, ERROR_INVALID, "%s", message);
    if (*place.key) {
        error_prefix(loader->error, "%s", place.key);
    }
    if (place.line > 0) {
        error_prefix(loader->error, "%s:%zu", loader->path, place.line);
    }
}

const char *loader_keep(struct loader *loader, struct buffer *buffer)
{
    const char *kept = arena_copy(&loader->scratch, buffer_text(buffer)).data;
    buffer_free(buffer);
    return kept;
}

const char *loader_quote(struct loader *loader, struct text value)
{
    struct buffer out = {0};
    bool is_cut = value.length > LONGEST_QUOTED;
    buffer_add_quoted(&out, (struct text){value.data, is_cut ? LONGEST_QUOTED : value.length});
    buffer_add_string(&out, is_cut ? "..." : "");
    return loader_keep(loader, &out);
}
