#include "freshet/wire/query_encode.h"

#include "freshet/base/number.h"

/*
 * These are the hottest replies, so their fixed parts are copied whole and not built with json.h.
 */
#define SUCCESS(type)                                                                              \
    TEXT("{\"status\":\"success\",\"data\":{\"resultType\":\"" type "\",\"result\":[")

void query_encode_labels(struct buffer *out, struct labels labels)
{
    char separator = '{';
    LABELS_EACH(label, labels) {
        buffer_add_byte(out, separator);
        buffer_add_quoted(out, label.name);
        buffer_add_byte(out, ':');
        buffer_add_quoted(out, label.value);
        separator = ',';
    }
    buffer_add(out, separator == ',' ? TEXT("}") : TEXT("{}"));
}

static void begin_series(struct buffer *out, bool is_first, struct labels labels)
{
    buffer_add(out, is_first ? TEXT("{\"metric\":") : TEXT(",{\"metric\":"));
    query_encode_labels(out, labels);
}

static void add_point(struct buffer *out, struct sample sample)
{
    buffer_add_byte(out, '[');
    time_write_seconds(out, sample.time);
    buffer_add(out, TEXT(",\""));
    number_write(out, sample.value);
    buffer_add(out, TEXT("\"]"));
}

/* Ends the reply, and frees the warnings. */
static void end_success(struct buffer *out, struct texts *warnings)
{
    buffer_add(out, TEXT("]}"));
    texts_sort_distinct(warnings);
    ARRAY_EACH(warning, warnings) {
        buffer_add(out, warning == warnings->items ? TEXT(",\"warnings\":[") : TEXT(","));
        buffer_add_quoted(out, *warning);
    }
    buffer_add(out, warnings->count ? TEXT("]}") : TEXT("}"));
    ARRAY_FREE(warnings);
}

static void add_stamped_value(struct buffer *out, const struct element *element, millis now)
{
    const struct evidence *evidence = &element->evidence;
    millis origin = evidence->origin == NO_ORIGIN ? now : evidence->origin;
    buffer_add(out, TEXT(",\"value\":"));
    add_point(out, (struct sample){origin, element->value});
    buffer_add(out, TEXT(",\"origin\":"));
    time_write_seconds(out, origin);
    buffer_add(out, TEXT(",\"age\":"));
    time_write_seconds(out, time_max(now - origin, 0));
    buffer_add(out, TEXT(",\"backends\":{\"fresh\":"));
    number_write_integer(out, evidence->backends.fresh);
    buffer_add(out, TEXT(",\"held\":"));
    number_write_integer(out, evidence->backends.held);
    buffer_add(out, TEXT(",\"missing\":"));
    number_write_integer(out, evidence->backends.missing);
    buffer_add(out, TEXT("}}"));
}

void query_encode_vector(struct buffer *out, const struct elements *elements, millis now)
{
    struct texts warnings = {0};
    buffer_add(out, SUCCESS("vector"));
    ARRAY_EACH(element, elements) {
        begin_series(out, element == elements->items, element->labels);
        add_stamped_value(out, element, now);
        if (element->evidence.warning) {
            ARRAY_PUSH(&warnings, text_of(element->evidence.warning));
        }
    }
    end_success(out, &warnings);
}

/* False if there are only markers, and so nothing was written. */
static bool add_range(struct buffer *out, bool is_first, const struct batch_series *series)
{
    size_t count = 0;
    ARRAY_EACH(sample, &series->samples) {
        if (sample_is_marker(*sample)) {
            continue;
        }
        if (count == 0) {
            begin_series(out, is_first, series->labels);
        }
        buffer_add(out, count++ ? TEXT(",") : TEXT(",\"values\":["));
        add_point(out, *sample);
    }
    buffer_add(out, count ? TEXT("]}") : TEXT(""));
    return count > 0;
}

void query_encode_matrix(struct buffer *out, const struct batch *batch,
                         const struct texts *warnings)
{
    buffer_add(out, SUCCESS("matrix"));
    size_t count = 0;
    ARRAY_EACH(series, &batch->series) {
        count += add_range(out, count == 0, series);
    }
    struct texts copy = {0};
    for (size_t i = 0; warnings && i < warnings->count; i++) {
        ARRAY_PUSH(&copy, warnings->items[i]);
    }
    end_success(out, &copy);
}

static const char *error_type(enum error_kind kind)
{
    switch (kind) {
    case ERROR_INVALID:
    case ERROR_TOO_LARGE:
        return "bad_data";
    case ERROR_UNSUPPORTED:
        return "execution";
    case ERROR_UNAUTHENTICATED:
        return "unauthorized";
    case ERROR_FORBIDDEN:
        return "forbidden";
    case ERROR_NOT_FOUND:
        return "not_found";
    case ERROR_UNAVAILABLE:
    case ERROR_UPSTREAM:
        return "unavailable";
    case ERROR_TIMEOUT:
        return "timeout";
    default:
        return "internal";
    }
}

void query_encode_error(struct buffer *out, const struct error *error)
{
    buffer_add(out, TEXT("{\"status\":\"error\",\"errorType\":\""));
    buffer_add_string(out, error_type(error->kind));
    buffer_add(out, TEXT("\",\"error\":"));
    buffer_add_quoted(out, text_of(error->message));
    buffer_add_byte(out, '}');
}
