#include "freshet/wire/query_edit.h"

#include "freshet/wire/json.h"
#include "freshet/wire/query_decode.h"

#include "query_reply.h"

/* Reads a reply's data, and writes what takes its place. */
typedef bool rewriter(struct json_reader *reader, struct json *json, const void *additions,
                      struct error *error);

struct edit {
    rewriter *rewrite;
    const void *additions;
    struct buffer *out;
    struct text body;
    struct text after_data;
};

static bool edit_data(struct json_reader *reader, void *context, struct error *error)
{
    struct edit *edit = context;
    buffer_add(edit->out, (struct text){edit->body.data, edit->body.length - reader->rest.length});
    bool is_sound = edit->rewrite(reader, &(struct json){.out = edit->out}, edit->additions, error);
    edit->after_data = reader->rest;
    return is_sound;
}

static bool edit_reply(struct buffer *out, struct text body, rewriter *rewrite,
                       const void *additions, struct error *error)
{
    struct edit edit = {.rewrite = rewrite, .additions = additions, .out = out, .body = body};
    const size_t old_length = out->length;
    struct arena arena = {0};
    struct text doubt;
    bool is_sound = query_reply_read(&arena, body, edit_data, &edit, &doubt, error);
    arena_free(&arena);
    if (is_sound) {
        buffer_add(out, edit.after_data);
    } else if (out->length > old_length) {
        out->length = old_length;
        buffer_commit(out, 0);
    }
    return is_sound;
}

/* Go writes an empty list or map that was never made as null. */
static bool enter_unless_null(struct json_reader *reader, void (*enter)(struct json_reader *))
{
    if (json_reader_null(reader)) {
        return false;
    }
    enter(reader);
    return true;
}

/* Copies the upstream's label sets, and lists them in packed form. */
static bool copy_series(struct json_reader *reader, struct json *json, struct texts *known,
                        struct error *error)
{
    struct label_list pairs = {0};
    bool is_sound = true;
    bool is_open = enter_unless_null(reader, json_reader_enter_array);
    while (is_open && is_sound && json_reader_item(reader)) {
        const struct text before = reader->rest;
        pairs.count = 0;
        json_reader_pairs(reader, &pairs);
        json_raw(json, NULL, (struct text){before.data, before.length - reader->rest.length});
        struct labels labels = {0};
        is_sound = labels_build(reader->arena, pairs.items, pairs.count, &labels, error);
        ARENA_PUSH(reader->arena, known, labels.packed);
    }
    ARRAY_FREE(&pairs);
    return is_sound;
}

struct label_sets {
    const struct labels *items;
    size_t count;
};

static bool rewrite_series(struct json_reader *reader, struct json *json, const void *additions,
                           struct error *error)
{
    struct texts known = {0};
    json_begin_array(json, NULL);
    if (!copy_series(reader, json, &known, error)) {
        return false;
    }
    texts_sort_distinct(&known);
    const struct label_sets *sets = additions;
    struct texts added = {0};
    ARRAY_EACH(labels, sets) {
        if (!texts_search(&known, labels->packed)) {
            ARENA_PUSH(reader->arena, &added, labels->packed);
        }
    }
    texts_sort_distinct(&added);
    ARRAY_EACH(packed, &added) {
        json_labels(json, NULL, (struct labels){*packed});
    }
    json_end_array(json);
    return true;
}

bool query_edit_add_series(struct buffer *out, struct text body, const struct labels *sets,
                           size_t count, struct error *error)
{
    return edit_reply(out, body, rewrite_series, &(struct label_sets){sets, count}, error);
}

static bool rewrite_strings(struct json_reader *reader, struct json *json, const void *additions,
                            struct error *error __attribute__((unused)))
{
    const struct texts *added = additions;
    struct texts all = {0};
    bool is_open = enter_unless_null(reader, json_reader_enter_array);
    while (is_open && json_reader_item(reader)) {
        ARENA_PUSH(reader->arena, &all, json_reader_string(reader));
    }
    ARRAY_EACH(text, added) {
        ARENA_PUSH(reader->arena, &all, *text);
    }
    texts_sort_distinct(&all);
    json_begin_array(json, NULL);
    ARRAY_EACH(text, &all) {
        json_text(json, NULL, *text);
    }
    json_end_array(json);
    return true;
}

bool query_edit_add_strings(struct buffer *out, struct text body, const struct texts *strings,
                            struct error *error)
{
    return edit_reply(out, body, rewrite_strings, strings, error);
}

static void copy_member(struct json_reader *reader, struct json *json, struct text name)
{
    json_raw(json, arena_copy(reader->arena, name).data, json_reader_skip(reader));
}

struct metadata_entries {
    const struct metric_metadata *items;
    size_t count;
};

static bool rewrite_metadata(struct json_reader *reader, struct json *json, const void *additions,
                             struct error *error __attribute__((unused)))
{
    const struct metadata_entries *entries = additions;
    struct texts names = {0};
    json_begin_object(json, NULL);
    ARRAY_EACH(entry, entries) {
        ARENA_PUSH(reader->arena, &names, text_of(entry->name));
        json_begin_array(json, entry->name);
        json_begin_object(json, NULL);
        json_string(json, "type", entry->type);
        json_text(json, "help", text_of(entry->help));
        json_string(json, "unit", "");
        json_end_object(json);
        json_end_array(json);
    }
    texts_sort_distinct(&names);
    bool is_open = enter_unless_null(reader, json_reader_enter_object);
    for (struct text name; is_open && json_reader_member(reader, &name);) {
        if (texts_search(&names, name)) {
            json_reader_skip(reader);
        } else {
            copy_member(reader, json, name);
        }
    }
    json_end_object(json);
    return true;
}

bool query_edit_add_metadata(struct buffer *out, struct text body,
                             const struct metric_metadata *entries, size_t count,
                             struct error *error)
{
    return edit_reply(out, body, rewrite_metadata, &(struct metadata_entries){entries, count},
                      error);
}

struct stamp {
    millis origin;
    millis age;
    bool is_scalar;
};

static void stamp_point(struct json_reader *reader, struct json *json, const char *key,
                        const struct stamp *stamp)
{
    json_begin_array(json, key);
    json_seconds(json, NULL, stamp->origin);
    json_reader_enter_array(reader);
    for (size_t i = 0; json_reader_item(reader); i++) {
        struct text item = json_reader_skip(reader);
        if (i > 0) {
            json_raw(json, NULL, item);
        }
    }
    json_end_array(json);
}

static void stamp_element(struct json_reader *reader, struct json *json, const struct stamp *stamp)
{
    json_begin_object(json, NULL);
    json_reader_enter_object(reader);
    for (struct text name; json_reader_member(reader, &name);) {
        if (text_is(name, "value")) {
            stamp_point(reader, json, "value", stamp);
        } else if (text_is(name, "origin") || text_is(name, "age")) {
            json_reader_skip(reader);
        } else {
            copy_member(reader, json, name);
        }
    }
    json_seconds(json, "origin", stamp->origin);
    json_seconds(json, "age", stamp->age);
    json_end_object(json);
}

static bool rewrite_answer(struct json_reader *reader, struct json *json, const void *additions,
                           struct error *error __attribute__((unused)))
{
    const struct stamp *stamp = additions;
    json_begin_object(json, NULL);
    json_reader_enter_object(reader);
    for (struct text name; json_reader_member(reader, &name);) {
        if (!text_is(name, "result")) {
            copy_member(reader, json, name);
        } else if (stamp->is_scalar) {
            stamp_point(reader, json, "result", stamp);
        } else {
            json_begin_array(json, "result");
            json_reader_enter_array(reader);
            while (json_reader_item(reader)) {
                stamp_element(reader, json, stamp);
            }
            json_end_array(json);
        }
    }
    json_end_object(json);
    return true;
}

bool query_edit_stamp(struct buffer *out, struct text body, millis origin, millis now,
                      struct error *error)
{
    struct query_summary summary;
    if (!query_decode_summary(body, &summary, error)) {
        return false;
    }
    if (!summary.has_value) {
        return FAIL(error, ERROR_UPSTREAM, "only an answer of one value can be stamped");
    }
    const struct stamp stamp = {origin, time_max(now - origin, 0),
                                summary.type == QUERY_RESULT_SCALAR};
    return edit_reply(out, body, rewrite_answer, &stamp, error);
}
