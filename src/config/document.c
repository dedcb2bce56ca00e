#include "document.h"

#include "freshet/config/load.h"

#include "names.h"

#include <ctype.h>
#include <yaml.h>

#define MAX_DEPTH 32
#define MAX_KEY_NAME 64
/* What a value counts for beside its text, so that many small ones are bounded too. */
#define NODE_SIZE 8

#define QUOTING_CURE                                                                               \
    "put the whole value in 'single quotes' if it starts with punctuation, holds \": \", or "      \
    "holds brackets or commas inside [ ] or { }"

struct reader {
    yaml_parser_t parser;
    yaml_event_t event;
    struct text yaml;
    const char *path;
    struct arena *arena;
    struct table anchors;
    size_t size;
    struct text key; /* the latest one, which tells the user where a syntax error is */
    struct error *error;
};

struct text document_key_name(struct text key)
{
    size_t length = 0;
    while (length < key.length && length < MAX_KEY_NAME &&
           (isalnum((unsigned char)key.data[length]) || key.data[length] == '_' ||
            key.data[length] == '-')) {
        length++;
    }
    return (struct text){key.data, length};
}

const struct entry *document_find(const struct node *node, struct text key)
{
    if (node && node->kind == NODE_MAP) {
        ARRAY_EACH(entry, &node->entries) {
            if (text_equal(entry->key, key)) {
                return entry;
            }
        }
    }
    return NULL;
}

static void report(const struct reader *reader, size_t line, const char *message)
{
    struct text key = document_key_name(reader->key);
    error_format(reader->error, ERROR_INVALID, "%s:%zu: %.*s%s%s", reader->path, line,
                 TEXT_FORMAT(key), key.length ? ": " : "", message);
}

#define FAIL_AT(reader, line, message) (report(reader, line, message), false)
#define FAIL_HERE(reader, message) FAIL_AT(reader, (reader)->event.start_mark.line + 1, message)

static size_t line_at(struct text yaml, size_t offset)
{
    size_t line = 1;
    for (size_t i = 0; i < offset && i < yaml.length; i++) {
        line += yaml.data[i] == '\n';
    }
    return line;
}

static bool fail_encoding(const struct reader *reader)
{
    return FAIL(reader->error, ERROR_INVALID, "%s:%zu: %s; save the file as plain UTF-8 text",
                reader->path, line_at(reader->yaml, reader->parser.problem_offset),
                reader->parser.problem);
}

/* The first line that holds these bytes, or SIZE_MAX. */
static size_t line_with(struct text yaml, const char *bytes)
{
    const char *found = memmem(yaml.data, yaml.length, bytes, strlen(bytes));
    return found ? line_at(yaml, (size_t)(found - yaml.data)) : SIZE_MAX;
}

/* Moves `line` back where the slip lies before the place at which the parser gave up. */
static const char *find_cure(const struct reader *reader, const char *problem, size_t *line)
{
    const yaml_parser_t *parser = &reader->parser;
    size_t no_break_line = line_with(reader->yaml, ":\u00a0");
    if (no_break_line <= *line) {
        *line = no_break_line;
        return "a no-break space follows the colon; type it again as a plain space";
    }
    if (line_with(reader->yaml, "```") == *line) {
        return "remove the ``` lines, which belong to Markdown";
    }
    if (strstr(problem, "tab character") || strstr(problem, "cannot start any token")) {
        return "indent with spaces, not tabs, and quote a value that starts with @, ` or %";
    }
    if (strstr(problem, "escape") || strstr(problem, "hexdecimal")) {
        return "a backslash is special in double quotes, so use 'single quotes'";
    }
    if (parser->context && strstr(parser->context, "quoted scalar")) {
        *line = parser->context_mark.line + 1;
        return "close the quote that opens on this line";
    }
    if (parser->context && strstr(parser->context, "simple key")) {
        *line = parser->context_mark.line + 1;
    }
    return "check the indentation and the space after each colon, and " QUOTING_CURE;
}

static bool fail_syntax(const struct reader *reader)
{
    const char *problem = reader->parser.problem ? reader->parser.problem : "out of memory";
    size_t line = reader->parser.problem_mark.line + 1;
    const char *cure = find_cure(reader, problem, &line);
    struct text key = document_key_name(reader->key);
    const char *where =
        key.length ? arena_printf(reader->arena, " after `%.*s`", TEXT_FORMAT(key)) : "";
    return FAIL(reader->error, ERROR_INVALID, "%s:%zu: invalid YAML%s (%s); %s", reader->path, line,
                where, problem, cure);
}

static bool advance(struct reader *reader)
{
    yaml_event_delete(&reader->event);
    if (yaml_parser_parse(&reader->parser, &reader->event)) {
        return true;
    }
    return reader->parser.error == YAML_READER_ERROR ? fail_encoding(reader) : fail_syntax(reader);
}

static bool grow(struct reader *reader, size_t size)
{
    reader->size += size;
    return reader->size <= SETTINGS_MAX_BYTES ||
           FAIL_HERE(reader, "the configuration passes 16 MiB here, with its aliases written "
                             "out; split the signals among several freshets");
}

static bool read_node(struct reader *reader, size_t depth, struct node **result);

static bool read_scalar(struct reader *reader, struct node *node)
{
    const yaml_event_t *event = &reader->event;
    struct text text = {(const char *)event->data.scalar.value, event->data.scalar.length};
    if (memchr(text.data, '\0', text.length)) {
        return FAIL_HERE(reader, "holds a NUL character; remove it");
    }
    node->text = arena_copy(reader->arena, text);
    node->is_quoted = event->data.scalar.style != YAML_PLAIN_SCALAR_STYLE;
    bool is_null = text.length == 0 || text_is(text, "~") || text_is(text, "null") ||
                   text_is(text, "Null") || text_is(text, "NULL");
    node->kind = is_null && !node->is_quoted && !event->data.scalar.tag ? NODE_NULL : NODE_SCALAR;
    return grow(reader, text.length);
}

static bool read_list(struct reader *reader, size_t depth, struct node *list)
{
    list->kind = NODE_LIST;
    while (advance(reader)) {
        if (reader->event.type == YAML_SEQUENCE_END_EVENT) {
            return true;
        }
        struct entry item = {.line = reader->event.start_mark.line + 1};
        if (!read_node(reader, depth + 1, &item.value)) {
            return false;
        }
        ARENA_PUSH(reader->arena, &list->entries, item);
    }
    return false;
}

static bool read_entry(struct reader *reader, size_t depth, struct entry *entry)
{
    entry->line = reader->event.start_mark.line + 1;
    struct node *key;
    if (!read_node(reader, depth + 1, &key)) {
        return false;
    }
    if (key->kind == NODE_LIST || key->kind == NODE_MAP) {
        return FAIL_AT(reader, entry->line,
                       "a key must be a name; fill in any {{ template }}, and " QUOTING_CURE);
    }
    struct text earlier_key = reader->key;
    reader->key = entry->key = key->text;
    if (!advance(reader)) {
        return false;
    }
    /* A word that no value follows may be the tail of a secret that held a comma. */
    if (reader->event.type == YAML_SCALAR_EVENT &&
        reader->event.end_mark.index == reader->event.start_mark.index) {
        reader->key = earlier_key;
    }
    return read_node(reader, depth + 1, &entry->value);
}

static bool merge(struct reader *reader, struct node *map, struct table *keys,
                  const struct entry *source)
{
    if (source->value->kind != NODE_MAP) {
        return FAIL_AT(reader, source->line, "<< takes an alias of a map, or a list of them");
    }
    ARRAY_EACH(entry, &source->value->entries) {
        if (!names_get(keys, entry->key)) {
            names_put(reader->arena, keys, entry->key, entry->value);
            ARENA_PUSH(reader->arena, &map->entries, *entry);
        }
    }
    return true;
}

/* The map's own keys win over merged ones, and earlier sources over later ones. */
static bool merge_all(struct reader *reader, struct node *map, struct table *keys,
                      const struct entry *sources)
{
    if (sources->value->kind != NODE_LIST) {
        return merge(reader, map, keys, sources);
    }
    ARRAY_EACH(source, &sources->value->entries) {
        if (!merge(reader, map, keys, source)) {
            return false;
        }
    }
    return true;
}

static bool read_entries(struct reader *reader, size_t depth, struct node *map, struct table *keys)
{
    struct entry sources = {0};
    while (advance(reader)) {
        if (reader->event.type == YAML_MAPPING_END_EVENT) {
            return !sources.value || merge_all(reader, map, keys, &sources);
        }
        struct entry entry = {0};
        if (!read_entry(reader, depth, &entry)) {
            return false;
        }
        if (names_get(keys, entry.key)) {
            reader->key = entry.value->kind == NODE_NULL ? reader->key : entry.key;
            return FAIL_AT(reader, entry.line,
                           "this key is given twice; remove one, or put \"- \" before it if it "
                           "starts the next item of a list");
        }
        names_put(reader->arena, keys, entry.key, entry.value);
        if (text_is(entry.key, "<<")) {
            sources = entry;
        } else {
            ARENA_PUSH(reader->arena, &map->entries, entry);
        }
    }
    return false;
}

static bool read_map(struct reader *reader, size_t depth, struct node *map)
{
    map->kind = NODE_MAP;
    struct table keys = {0};
    bool is_read = read_entries(reader, depth, map, &keys);
    table_free(&keys, NULL);
    return is_read;
}

/* An anchor is known only once its node has ended, so no alias can make a cycle. */
static bool read_alias(struct reader *reader, struct node **result)
{
    *result = names_get(&reader->anchors, text_of((const char *)reader->event.data.alias.anchor));
    if (!*result) {
        return FAIL_HERE(reader, "this *alias has no &anchor above it; quote a value that "
                                 "starts with *");
    }
    return grow(reader, (*result)->size);
}

struct properties {
    const yaml_char_t *anchor;
    const yaml_char_t *tag;
};

static struct properties properties_of(const yaml_event_t *event)
{
    switch (event->type) {
    case YAML_SCALAR_EVENT:
        return (struct properties){event->data.scalar.anchor, event->data.scalar.tag};
    case YAML_SEQUENCE_START_EVENT:
        return (struct properties){event->data.sequence_start.anchor,
                                   event->data.sequence_start.tag};
    default:
        return (struct properties){event->data.mapping_start.anchor, event->data.mapping_start.tag};
    }
}

/* Reads the node that starts at the current event, and stops on its last event. */
static bool read_node(struct reader *reader, size_t depth, struct node **result)
{
    yaml_event_type_t type = reader->event.type;
    if (type == YAML_ALIAS_EVENT) {
        return read_alias(reader, result);
    }
    struct node *node = *result = arena_alloc(reader->arena, 1, sizeof *node);
    node->line = reader->event.start_mark.line + 1;
    if (depth > MAX_DEPTH) {
        return FAIL_HERE(reader, "nested more than 32 deep; check the brackets and indentation");
    }
    struct properties properties = properties_of(&reader->event);
    if (properties.tag && !text_is(text_of((const char *)properties.tag), YAML_STR_TAG)) {
        return FAIL_HERE(reader, "!tags are not supported; quote a value that starts with !");
    }
    struct text anchor = {0};
    if (properties.anchor) {
        anchor = arena_copy(reader->arena, text_of((const char *)properties.anchor));
    }

    size_t size_before = reader->size;
    bool is_read = grow(reader, NODE_SIZE) &&
                   (type == YAML_SCALAR_EVENT           ? read_scalar(reader, node)
                    : type == YAML_SEQUENCE_START_EVENT ? read_list(reader, depth, node)
                                                        : read_map(reader, depth, node));
    node->size = reader->size - size_before;
    if (anchor.length > 0) {
        names_put(reader->arena, &reader->anchors, anchor, node);
    }
    return is_read;
}

/* Empty documents, as a stray "---" makes, are passed over. */
static bool read_stream(struct reader *reader, struct node **root)
{
    while (advance(reader)) {
        if (reader->event.type == YAML_STREAM_END_EVENT) {
            /* A file caught while it is being rewritten is empty, and must not drop the signals. */
            return *root || FAIL_AT(reader, 1, "the file has no settings; start with `upstream:`");
        }
        if (reader->event.type == YAML_DOCUMENT_START_EVENT) {
            struct node *node;
            if (!advance(reader) || !read_node(reader, 0, &node)) {
                return false;
            }
            reader->key = TEXT("");
            if (node->kind != NODE_NULL && *root) {
                return FAIL_AT(reader, node->line,
                               "a second YAML document starts here; remove the --- and join "
                               "the two");
            }
            *root = node->kind == NODE_NULL ? *root : node;
        }
    }
    return false;
}

const struct node *document_parse(struct arena *arena, struct text yaml, const char *path,
                                  struct error *error)
{
    if (yaml.length > SETTINGS_MAX_BYTES) {
        error_format(error, ERROR_INVALID, "%s: the file is larger than 16 MiB", path);
        return NULL;
    }
    struct reader reader = {.yaml = yaml, .path = path, .arena = arena, .error = error};
    if (!yaml_parser_initialize(&reader.parser)) {
        abort();
    }
    yaml_parser_set_input_string(&reader.parser,
                                 (const unsigned char *)(yaml.data ? yaml.data : ""), yaml.length);
    struct node *root = NULL;
    bool is_read = read_stream(&reader, &root);
    yaml_event_delete(&reader.event);
    yaml_parser_delete(&reader.parser);
    table_free(&reader.anchors, NULL);
    return is_read ? root : NULL;
}
