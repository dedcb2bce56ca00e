#include "freshet/series/labels.h"

/* A length takes one byte, or this byte and then four more. */
#define LONG_LENGTH 0xff

static size_t packed_size(struct label label)
{
    size_t long_count = (label.name.length >= LONG_LENGTH) + (label.value.length >= LONG_LENGTH);
    return 2 + long_count * sizeof(uint32_t) + label.name.length + label.value.length;
}

static char *put_text(char *out, struct text text)
{
    if (text.length < LONG_LENGTH) {
        *out++ = (char)text.length;
    } else {
        uint32_t length = (uint32_t)text.length;
        *out++ = (char)LONG_LENGTH;
        out = mempcpy(out, &length, sizeof length);
    }
    return mempcpy(out, text.data, text.length);
}

static char *put_label(char *out, struct label label)
{
    return label.value.length ? put_text(put_text(out, label.name), label.value) : out;
}

static const char *get_text(const char *in, struct text *text)
{
    uint32_t length = (unsigned char)*in++;
    if (length == LONG_LENGTH) {
        memcpy(&length, in, sizeof length);
        in += sizeof length;
    }
    *text = (struct text){in, length};
    return in + length;
}

static struct labels between(const char *start, const char *end)
{
    return (struct labels){{start, (size_t)(end - start)}};
}

static int compare_names(const void *a, const void *b)
{
    return text_compare(((const struct label *)a)->name, ((const struct label *)b)->name);
}

static bool is_strictly_sorted(const struct label *pairs, size_t count, size_t *offender)
{
    for (*offender = 1; *offender < count; ++*offender) {
        if (compare_names(&pairs[*offender - 1], &pairs[*offender]) >= 0) {
            return false;
        }
    }
    return true;
}

bool labels_build(struct arena *arena, struct label *pairs, size_t count, struct labels *labels,
                  struct error *error)
{
    size_t repeated;
    if (!is_strictly_sorted(pairs, count, &repeated)) {
        qsort(pairs, count, sizeof *pairs, compare_names);
        if (!is_strictly_sorted(pairs, count, &repeated)) {
            return FAIL(error, ERROR_INVALID, "a series has the label \"%.*s\" twice",
                        TEXT_FORMAT(pairs[repeated].name));
        }
    }
    if (count > 0 && pairs[0].name.length == 0) {
        return FAIL(error, ERROR_INVALID, "a series has a label without a name");
    }
    size_t size = 0;
    for (size_t i = 0; i < count; i++) {
        size += packed_size(pairs[i]);
    }
    char *start = arena_alloc(arena, size, 1);
    char *end = start;
    for (size_t i = 0; i < count; i++) {
        end = put_label(end, pairs[i]);
    }
    *labels = between(start, end);
    return true;
}

void labels_pack(struct buffer *packed, struct label label)
{
    char *start = buffer_reserve(packed, packed_size(label));
    buffer_commit(packed, (size_t)(put_label(start, label) - start));
}

bool labels_next(struct labels *rest, struct label *label)
{
    if (rest->packed.length == 0) {
        return false;
    }
    const char *next = get_text(get_text(rest->packed.data, &label->name), &label->value);
    *rest = between(next, rest->packed.data + rest->packed.length);
    return true;
}

struct text labels_get(struct labels labels, struct text name)
{
    LABELS_EACH(label, labels) {
        if (text_equal(label.name, name)) {
            return label.value;
        }
    }
    return TEXT("");
}

int labels_compare(struct labels a, struct labels b)
{
    for (;;) {
        struct label left;
        struct label right;
        bool has_left = labels_next(&a, &left);
        bool has_right = labels_next(&b, &right);
        if (!has_left || !has_right) {
            return has_left - has_right;
        }
        int order = text_compare(left.name, right.name);
        order = order ? order : text_compare(left.value, right.value);
        if (order) {
            return order;
        }
    }
}

struct labels labels_copy(struct arena *arena, struct labels labels)
{
    return (struct labels){arena_copy(arena, labels.packed)};
}

static struct labels filter(struct arena *arena, struct labels labels, const struct texts *names,
                            bool keep_named)
{
    char *start = arena_alloc(arena, labels.packed.length, 1);
    char *end = start;
    LABELS_EACH(label, labels) {
        if (texts_contain(names, label.name) == keep_named) {
            end = put_label(end, label);
        }
    }
    return between(start, end);
}

struct labels labels_keep(struct arena *arena, struct labels labels, const struct texts *names)
{
    return filter(arena, labels, names, true);
}

struct labels labels_drop(struct arena *arena, struct labels labels, const struct texts *names)
{
    return filter(arena, labels, names, false);
}

struct labels labels_set(struct arena *arena, struct labels labels, struct text name,
                         struct text value)
{
    const struct label added = {name, value};
    char *start = arena_alloc(arena, labels.packed.length + packed_size(added), 1);
    char *end = start;
    bool is_placed = false;
    LABELS_EACH(label, labels) {
        int order = is_placed ? 1 : text_compare(label.name, name);
        if (order >= 0 && !is_placed) {
            end = put_label(end, added);
            is_placed = true;
        }
        if (order != 0) {
            end = put_label(end, label);
        }
    }
    return between(start, is_placed ? end : put_label(end, added));
}

static bool is_plain(struct text name, bool allows_colon)
{
    for (size_t i = 0; i < name.length; i++) {
        char c = name.data[i];
        bool is_letter = (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || c == '_';
        bool is_digit = c >= '0' && c <= '9';
        if (!is_letter && !(is_digit && i > 0) && !(allows_colon && c == ':')) {
            return false;
        }
    }
    return name.length > 0;
}

bool labels_is_plain_name(struct text name)
{
    return is_plain(name, false);
}

bool labels_is_plain_metric_name(struct text name)
{
    return is_plain(name, true);
}

void labels_write(struct buffer *out, struct labels labels)
{
    struct text metric = labels_get(labels, LABEL_NAME);
    buffer_add(out, metric);
    size_t written = 0;
    LABELS_EACH(label, labels) {
        if (!text_equal(label.name, LABEL_NAME)) {
            buffer_add_string(out, written++ ? ", " : "{");
            buffer_add(out, label.name);
            buffer_add_byte(out, '=');
            buffer_add_quoted(out, label.value);
        }
    }
    buffer_add_string(out, written ? "}" : metric.length ? "" : "{}");
}

const char *labels_describe(struct arena *arena, struct labels labels)
{
    struct buffer out = {0};
    labels_write(&out, labels);
    return arena_take(arena, &out).data;
}
