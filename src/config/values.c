/* The kinds of scalar that a setting can hold. */
#include "freshet/base/number.h"

#include "field.h"
#include "names.h"

#include <ctype.h>
#include <math.h>
#include <strings.h>

static void write_bound(struct buffer *out, const struct field *field, double bound)
{
    if (field->type == &duration_type && bound > 0) {
        buffer_add_string(out, time_describe((millis)bound).text);
    } else {
        number_write(out, bound);
    }
}

void field_write_range(struct buffer *out, const struct field *field)
{
    size_t written = 0;
    for (size_t i = 0; i < field->choice_count; i++) {
        if (field->choices[i]) {
            const char *separator = i + 1 < field->choice_count ? ", " : " or ";
            buffer_printf(out, "%s%s", written++ ? separator : "", field->choices[i]);
        }
    }
    if (field->excludes_minimum) {
        buffer_add_string(out, "above ");
        write_bound(out, field, field->minimum);
    } else if (field->maximum > 0) {
        write_bound(out, field, field->minimum);
        buffer_add_string(out, " to ");
        write_bound(out, field, field->maximum);
    }
}

const char *field_describe_range(struct loader *loader, const struct field *field)
{
    struct buffer out = {0};
    field_write_range(&out, field);
    return loader_keep(loader, &out);
}

static bool reject_value(struct loader *loader, struct place place, const struct field *field)
{
    return REJECT(loader, place, "expected %s, but found %s", field->type->expected,
                  loader_quote(loader, place.node->text));
}

static bool check_range(struct loader *loader, struct place place, const struct field *field,
                        double number)
{
    bool is_low = field->excludes_minimum ? number <= field->minimum : number < field->minimum;
    if (is_low || (field->maximum > 0 && number > field->maximum)) {
        return REJECT(loader, place, "%s is out of range; it must be %s",
                      loader_quote(loader, place.node->text), field_describe_range(loader, field));
    }
    return true;
}

static bool parse_boolean(struct loader *loader, struct place place, const struct field *field,
                          void *value)
{
    static const char *const words[] = {"false", "true", "no", "yes", "off", "on", NULL};
    for (size_t i = 0; words[i]; i++) {
        if (strcasecmp(place.node->text.data, words[i]) == 0) {
            *(bool *)value = i % 2;
            return true;
        }
    }
    return reject_value(loader, place, field);
}

static bool parse_choice(struct loader *loader, struct place place, const struct field *field,
                         void *value)
{
    struct suggestion suggestion = {.word = place.node->text};
    for (unsigned i = 0; i < field->choice_count; i++) {
        if (!field->choices[i]) {
            continue;
        }
        if (strcasecmp(place.node->text.data, field->choices[i]) == 0) {
            *(unsigned *)value = i;
            return true;
        }
        suggestion_consider(&suggestion, text_of(field->choices[i]));
    }
    const char *hint =
        suggestion.best.length > 0
            ? arena_printf(&loader->scratch, "; did you mean `%s`?", suggestion.best.data)
            : "";
    return REJECT(loader, place, "expected %s, but found %s%s", field_describe_range(loader, field),
                  loader_quote(loader, place.node->text), hint);
}

static bool parse_number(struct loader *loader, struct place place, const struct field *field,
                         void *value)
{
    double *number = value;
    if (!number_parse(place.node->text, number) || !isfinite(*number)) {
        return reject_value(loader, place, field);
    }
    return check_range(loader, place, field, *number);
}

static bool parse_count(struct loader *loader, struct place place, const struct field *field,
                        void *value)
{
    /* 100.000 is a hundred to some and a hundred thousand to others. Helm writes 2e+06. */
    const char *digits = place.node->text.data;
    if (strchr(digits, '.') && !strpbrk(digits, "eE")) {
        return reject_value(loader, place, field);
    }
    double number;
    if (!parse_number(loader, place, field, &number)) {
        return false;
    }
    *(size_t *)value = (size_t)number;
    return number == floor(number) || reject_value(loader, place, field);
}

static bool parse_duration(struct loader *loader, struct place place, const struct field *field,
                           void *value)
{
    millis *duration = value;
    struct text text = place.node->text;
    if (time_parse_duration(text, duration)) {
        return check_range(loader, place, field, (double)*duration);
    }
    if (strspn(text.data, "0123456789") == text.length) {
        return REJECT(loader, place, "needs a unit; for seconds, write %ss", text.data);
    }
    return reject_value(loader, place, field);
}

static bool store_text(struct loader *loader, struct text text, void *value)
{
    *(struct text *)value = arena_copy(&loader->loaded->arena, text);
    return true;
}

/* These end up in headers and file names. The text may be a secret, so it is never shown. */
static bool check_literal(struct loader *loader, struct place place)
{
    struct text text = place.node->text;
    for (size_t i = 0; i < text.length; i++) {
        if (iscntrl((unsigned char)text.data[i])) {
            return REJECT(loader, place,
                          "holds a line break or control character; write it on one line, in "
                          "'single quotes'");
        }
    }
    if (text_starts_with(text, "${") || text_starts_with(text, "$(")) {
        return REJECT(loader, place,
                      "environment variables are not expanded; write the value, or keep a "
                      "secret in a file and name that");
    }
    return true;
}

static bool parse_string(struct loader *loader, struct place place, const struct field *field,
                         void *value)
{
    (void)field;
    return check_literal(loader, place) && store_text(loader, place.node->text, value);
}

static bool parse_path(struct loader *loader, struct place place, const struct field *field,
                       void *value)
{
    (void)field;
    struct text path = place.node->text;
    if (text_starts_with(path, "-----BEGIN")) {
        return REJECT(loader, place, "expected the path of a file, not its contents");
    }
    if (text_starts_with(path, "~/")) {
        return REJECT(loader, place, "~ is not expanded; write the whole path");
    }
    const char *slash = loader->path ? strrchr(loader->path, '/') : NULL;
    if (slash && path.data[0] != '/') {
        int folder_length = (int)(slash - loader->path);
        path = text_of(
            arena_printf(&loader->scratch, "%.*s/%s", folder_length, loader->path, path.data));
    }
    return check_literal(loader, place) && store_text(loader, path, value);
}

static bool parse_label(struct loader *loader, struct place place, const struct field *field,
                        void *value)
{
    struct text name = place.node->text;
    if (strpbrk(name.data, ", ")) {
        return REJECT(loader, place, "%s is not one label; write several as [a, b]",
                      loader_quote(loader, name));
    }
    return labels_is_plain_name(name) ? store_text(loader, name, value)
                                      : reject_value(loader, place, field);
}

/* False for words that PromQL reads as something else, such as NaN. */
static bool selects_itself(struct text name)
{
    struct error ignored;
    struct promql_query *query = promql_parse(name, &ignored);
    if (!query) {
        return false;
    }
    bool is_selector = promql_as_input(query) != NULL;
    promql_free(query);
    return is_selector;
}

static bool parse_signal_name(struct loader *loader, struct place place, const struct field *field,
                              void *value)
{
    struct text name = place.node->text;
    if (!labels_is_plain_metric_name(name)) {
        return reject_value(loader, place, field);
    }
    if (text_is(name, "up") || text_starts_with(name, "freshet_")) {
        return REJECT(loader, place,
                      "`up` and names that start with `freshet_` are taken; choose another");
    }
    if (!selects_itself(name)) {
        return REJECT(loader, place, "PromQL does not read %s as a metric; choose another name",
                      loader_quote(loader, name));
    }
    return store_text(loader, name, value);
}

static bool parse_query(struct loader *loader, struct place place, const struct field *field,
                        void *value)
{
    struct error error;
    struct promql_query *query = promql_parse(place.node->text, &error);
    if (!query) {
        return REJECT(loader, place, "%s", error.message);
    }
    ARENA_PUSH(&loader->loaded->arena, &loader->loaded->queries, query);
    *(struct promql_query **)value = query;

    if (field->type == &expression_type) {
        return promql_check_supported(query, &error) || REJECT(loader, place, "%s", error.message);
    }
    const struct promql_use *use = promql_as_input(query);
    if (!use || (field->type == &selector_type && use->function != RANGE_NONE)) {
        return REJECT(loader, place,
                      "expected %s; aggregate with `aggregation` and `by`, and do arithmetic in "
                      "another signal's `expr`",
                      field->type->expected);
    }
    return true;
}

const struct value_type boolean_type = {
    .name = "boolean",
    .expected = "true or false",
    .json_type = "boolean",
    .size = sizeof(bool),
    .parse = parse_boolean,
};

_Static_assert(sizeof(enum aggregation) == sizeof(unsigned), "choices are stored as unsigned");

const struct value_type choice_type = {
    .name = "choice",
    .expected = "one of a fixed set of words",
    .json_type = "string",
    .size = sizeof(unsigned),
    .parse = parse_choice,
};

const struct value_type count_type = {
    .name = "integer",
    .expected = "a whole number without separators, such as 100000",
    .json_type = "integer",
    .size = sizeof(size_t),
    .parse = parse_count,
};

const struct value_type number_type = {
    .name = "number",
    .expected = "a number such as 2 or 0.75",
    .json_type = "number",
    .size = sizeof(double),
    .parse = parse_number,
};

const struct value_type duration_type = {
    .name = "duration",
    .expected = "a duration in whole units, such as 500ms, 30s or 1m30s",
    .json_type = "string",
    .json_pattern = "^(0|([0-9]+(ms|[smhdwy]))+)$",
    .size = sizeof(millis),
    .parse = parse_duration,
};

#define TEXT_VALUE .json_type = "string", .storage = STORAGE_TEXT, .size = sizeof(struct text)

const struct value_type string_type = {
    .name = "string",
    .expected = "a string",
    .parse = parse_string,
    TEXT_VALUE,
};

const struct value_type secret_type = {
    .name = "secret",
    .expected = "a string",
    .parse = parse_string,
    TEXT_VALUE,
};

const struct value_type path_type = {
    .name = "path",
    .expected = "the path of a file",
    .parse = parse_path,
    TEXT_VALUE,
};

const struct value_type label_type = {
    .name = "label",
    .expected = "a label name of ASCII letters, digits and _, not starting with a digit",
    .json_pattern = "^[a-zA-Z_][a-zA-Z0-9_]*$",
    .parse = parse_label,
    TEXT_VALUE,
};

const struct value_type signal_name_type = {
    .name = "metric name",
    .expected = "a metric name of ASCII letters, digits, _ and :, not starting with a digit",
    .json_pattern = "^[a-zA-Z_:][a-zA-Z0-9_:]*$",
    .parse = parse_signal_name,
    TEXT_VALUE,
};

#define QUERY_VALUE                                                                                \
    .json_type = "string", .storage = STORAGE_QUERY, .size = sizeof(struct promql_query *),        \
    .parse = parse_query

const struct value_type selector_type = {
    .name = "selector",
    .expected = "a bare selector, such as metric{label=\"value\"}",
    QUERY_VALUE,
};

const struct value_type input_type = {
    .name = "input",
    .expected = "a selector, or rate, irate, increase, delta, avg_over_time, min_over_time or "
                "max_over_time of one, with no offset or @",
    QUERY_VALUE,
};

const struct value_type expression_type = {
    .name = "PromQL",
    .expected = "a PromQL expression",
    QUERY_VALUE,
};
