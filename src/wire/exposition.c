#include "freshet/wire/exposition.h"

#include "freshet/base/number.h"

#include <math.h>

#define BUCKET_LABEL TEXT("le")

/* What stands for the first character, which is `length` bytes long; empty if it can stay. */
static struct text escape_for(char first, size_t length, bool is_quoted)
{
    if (length == 0) {
        return TEXT("\xef\xbf\xbd");
    }
    if (first == '\\' || first == '\n') {
        return first == '\\' ? TEXT("\\\\") : TEXT("\\n");
    }
    return first == '"' && is_quoted ? TEXT("\\\"") : TEXT("");
}

static void add_escaped(struct buffer *out, struct text text, bool is_quoted)
{
    size_t written = 0;
    for (size_t i = 0; i < text.length;) {
        struct text rest = {text.data + i, text.length - i};
        size_t length = (unsigned char)rest.data[0] < 0x80 ? 1 : text_character_length(rest);
        struct text escape = escape_for(rest.data[0], length, is_quoted);
        if (escape.length > 0) {
            buffer_add(out, (struct text){text.data + written, i - written});
            buffer_add(out, escape);
            written = i + 1;
        }
        i += length ? length : 1;
    }
    if (written < text.length) {
        buffer_add(out, (struct text){text.data + written, text.length - written});
    }
}

static void add_name(struct buffer *out, struct text name, bool (*is_plain)(struct text))
{
    if (is_plain(name)) {
        buffer_add(out, name);
        return;
    }
    if (name.length == 0 || (name.data[0] >= '0' && name.data[0] <= '9')) {
        buffer_add_byte(out, '_');
    }
    for (size_t i = 0; i < name.length; i++) {
        const char after_letter[] = {'_', name.data[i]};
        bool is_allowed = is_plain((struct text){after_letter, sizeof after_letter});
        buffer_add_byte(out, after_letter[is_allowed]);
    }
}

void exposition_family(struct buffer *out, struct text name, enum exposition_type type,
                       struct text help)
{
    static const char *const type_names[] = {
        [EXPOSITION_COUNTER] = " counter\n",
        [EXPOSITION_GAUGE] = " gauge\n",
        [EXPOSITION_HISTOGRAM] = " histogram\n",
    };
    buffer_add(out, TEXT("# HELP "));
    add_name(out, name, labels_is_plain_metric_name);
    buffer_add_byte(out, ' ');
    add_escaped(out, help, false);
    buffer_add(out, TEXT("\n# TYPE "));
    add_name(out, name, labels_is_plain_metric_name);
    buffer_add_string(out, type_names[type]);
}

/* What all the lines of one series share. */
struct lines {
    const struct exposition_series *series;
    bool is_histogram;
};

static bool is_reserved(const struct lines *lines, struct text name)
{
    for (size_t i = 0; i < lines->series->extra_count; i++) {
        if (text_equal(lines->series->extra[i].name, name)) {
            return true;
        }
    }
    return text_equal(name, LABEL_NAME) || (lines->is_histogram && text_equal(name, BUCKET_LABEL));
}

/* A plain name that the line has no other use for. It is added to `given`, in the arena. */
static struct text rename_label(const struct lines *lines, struct text name, struct arena *arena,
                                struct texts *given)
{
    struct buffer plain = {0};
    add_name(&plain, name, labels_is_plain_name);
    name = arena_take(arena, &plain);
    while (is_reserved(lines, name) || texts_contain(given, name) ||
           labels_get(lines->series->labels, name).length > 0) {
        name = text_of(arena_printf(arena, "exported_%s", name.data));
    }
    ARENA_PUSH(arena, given, name);
    return name;
}

static void begin_label(struct buffer *out, size_t *count, struct text name)
{
    buffer_add_byte(out, (*count)++ ? ',' : '{');
    buffer_add(out, name);
    buffer_add(out, TEXT("=\""));
}

static void add_label(struct buffer *out, size_t *count, struct label label)
{
    begin_label(out, count, label.name);
    add_escaped(out, label.value, true);
    buffer_add_byte(out, '"');
}

/* Returns how many it wrote. The closing brace is left to the caller. */
static size_t add_labels(struct buffer *out, const struct lines *lines)
{
    size_t count = 0;
    for (size_t i = 0; i < lines->series->extra_count; i++) {
        add_label(out, &count, lines->series->extra[i]);
    }
    struct arena arena = {0};
    struct texts given = {0};
    LABELS_EACH(label, lines->series->labels) {
        if (text_equal(label.name, LABEL_NAME)) {
            continue;
        }
        if (!labels_is_plain_name(label.name) || is_reserved(lines, label.name)) {
            label.name = rename_label(lines, label.name, &arena, &given);
        }
        add_label(out, &count, label);
    }
    arena_free(&arena);
    return count;
}

/* `bound` is NULL except for a bucket. */
static void add_line(struct buffer *out, const struct lines *lines, struct text suffix,
                     const double *bound, double value)
{
    add_name(out, lines->series->name, labels_is_plain_metric_name);
    buffer_add(out, suffix);
    size_t count = add_labels(out, lines);
    if (bound) {
        begin_label(out, &count, BUCKET_LABEL);
        number_write(out, *bound);
        buffer_add_byte(out, '"');
    }
    buffer_add(out, count ? TEXT("} ") : TEXT(" "));
    number_write(out, value);
    buffer_add_byte(out, '\n');
}

void exposition_sample(struct buffer *out, const struct exposition_series *series, double value)
{
    add_line(out, &(struct lines){.series = series}, TEXT(""), NULL, value);
}

void exposition_histogram(struct buffer *out, const struct exposition_series *series,
                          const struct exposition_histogram *histogram)
{
    const struct lines lines = {.series = series, .is_histogram = true};
    uint64_t total = 0;
    for (size_t i = 0; i <= histogram->bound_count; i++) {
        double bound = i < histogram->bound_count ? histogram->bounds[i] : INFINITY;
        total += histogram->counts[i];
        add_line(out, &lines, TEXT("_bucket"), &bound, (double)total);
    }
    add_line(out, &lines, TEXT("_sum"), NULL, histogram->sum);
    add_line(out, &lines, TEXT("_count"), NULL, (double)total);
}
