#include "freshet/wire/query_decode.h"

#include "freshet/base/memory.h"
#include "freshet/base/number.h"

#include "query_reply.h"

#include <math.h>

static const char *const type_names[] = {
    [QUERY_RESULT_VECTOR] = "vector",
    [QUERY_RESULT_MATRIX] = "matrix",
    [QUERY_RESULT_SCALAR] = "scalar",
    [QUERY_RESULT_STRING] = "string",
};

/* One walk over a result gives its summary, and its series if there is a collector. */
struct decoding {
    struct query_summary summary;
    struct collector *collector;
    bool nan_is_marker;
    bool is_bare; /* the result is a time and a value, not a list of series */
};

/* Reads the rest of a [time, "value"] whose first item is next. A string result has no number. */
static bool read_point_items(struct json_reader *reader, struct query_summary *summary,
                             struct error *error)
{
    double seconds;
    bool has_time = number_parse(json_reader_skip(reader), &seconds) &&
                    time_from_seconds(seconds, &summary->time);
    if (!has_time || !json_reader_item(reader)) {
        return FAIL(error, ERROR_INVALID, "a sample does not start with a time in seconds");
    }
    summary->has_value = number_parse(json_reader_string(reader), &summary->value);
    return !json_reader_item(reader) ||
           FAIL(error, ERROR_INVALID, "a sample has more than a time and a value");
}

static bool read_point(struct json_reader *reader, struct decoding *decoding, struct error *error)
{
    struct query_summary *last = &decoding->summary;
    json_reader_enter_array(reader);
    if (!json_reader_item(reader)) {
        return FAIL(error, ERROR_INVALID, "a sample is empty");
    }
    if (!read_point_items(reader, last, error)) {
        return false;
    }
    if (!last->has_value) {
        return FAIL(error, ERROR_INVALID, "a sample's value is not a number");
    }
    if (decoding->collector) {
        ARRAY_PUSH(&decoding->collector->samples, decoding->nan_is_marker && isnan(last->value)
                                                      ? sample_marker(last->time)
                                                      : (struct sample){last->time, last->value});
    }
    return true;
}

static bool read_points(struct json_reader *reader, struct decoding *decoding, struct error *error)
{
    if (json_reader_null(reader)) {
        return true;
    }
    json_reader_enter_array(reader);
    while (json_reader_item(reader)) {
        if (!read_point(reader, decoding, error)) {
            return false;
        }
    }
    return true;
}

static bool read_element(struct json_reader *reader, struct decoding *decoding, struct error *error)
{
    struct collector *collector = decoding->collector;
    bool has_floats = false;
    bool has_histograms = false;
    json_reader_enter_object(reader);
    for (struct text name; json_reader_member(reader, &name);) {
        if (collector && text_is(name, "metric")) {
            json_reader_pairs(reader, &collector->pairs);
        } else if (text_is(name, "value") || text_is(name, "values")) {
            has_floats = true;
            if (!(text_is(name, "value") ? read_point : read_points)(reader, decoding, error)) {
                return false;
            }
        } else {
            has_histograms |= text_is(name, "histogram") || text_is(name, "histograms");
            json_reader_skip(reader);
        }
    }
    if (!has_floats && !has_histograms) {
        return FAIL(error, ERROR_INVALID, "a series has no values");
    }
    if (!collector) {
        return true;
    }
    collector->has_histograms = has_histograms;
    struct labels labels;
    return collector_take_labels(collector, &labels, error) &&
           collector_end_series(collector, labels, error);
}

static bool read_result(struct json_reader *reader, struct decoding *decoding, struct error *error)
{
    /* Go writes an empty list that was never made as null. */
    if (json_reader_null(reader)) {
        return true;
    }
    json_reader_enter_array(reader);
    while (json_reader_item(reader)) {
        if (decoding->summary.count++ == 0 && json_reader_peek(reader) != '{') {
            decoding->is_bare = true;
            return read_point_items(reader, &decoding->summary, error);
        }
        if (!read_element(reader, decoding, error)) {
            return false;
        }
    }
    return true;
}

static bool settle_type(struct decoding *decoding, struct text name, struct error *error)
{
    struct query_summary *summary = &decoding->summary;
    size_t type = 0;
    while (type < COUNT_OF(type_names) && !text_is(name, type_names[type])) {
        type++;
    }
    if (type == COUNT_OF(type_names)) {
        return FAIL(error, ERROR_INVALID, "its resultType is missing or unknown");
    }
    summary->type = (enum query_result_type)type;
    bool is_scalar = type == QUERY_RESULT_SCALAR;
    if (decoding->is_bare != (is_scalar || type == QUERY_RESULT_STRING) ||
        (is_scalar && !summary->has_value)) {
        return FAIL(error, ERROR_INVALID, "its result is not a %s", type_names[type]);
    }
    if (decoding->is_bare && decoding->collector) {
        return FAIL(error, ERROR_INVALID, "its result is a %s, not series", type_names[type]);
    }
    summary->has_value &= is_scalar || (type == QUERY_RESULT_VECTOR && summary->count == 1);
    return true;
}

static bool read_data(struct json_reader *reader, void *context, struct error *error)
{
    struct text type = TEXT("");
    bool has_result = false;
    json_reader_enter_object(reader);
    for (struct text name; json_reader_member(reader, &name);) {
        if (text_is(name, "resultType")) {
            type = json_reader_string(reader);
        } else if (text_is(name, "result") && !has_result) {
            has_result = true;
            if (!read_result(reader, context, error)) {
                return false;
            }
        } else {
            json_reader_skip(reader);
        }
    }
    return has_result ? settle_type(context, type, error)
                      : FAIL(error, ERROR_INVALID, "it has no result");
}

bool query_decode_batch(struct text body, const struct query_decode_options *options,
                        struct batch *batch, size_t *histogram_series, struct error *error)
{
    /* JSON is not compressed, so the size of the body already bounds the samples. */
    struct collector collector = {
        .batch = batch, .max_samples = SIZE_MAX, .keep_last = options->keep_last};
    struct decoding decoding = {.collector = &collector, .nan_is_marker = options->nan_is_marker};
    struct arena arena = {0};
    struct text doubt;
    bool is_sound =
        query_reply_read(&arena, body, read_data, &decoding, &doubt, error) &&
        (doubt.length == 0 || FAIL(error, ERROR_UPSTREAM, "the upstream's reply may be partial: %s",
                                   query_decode_excerpt(doubt).text));
    arena_free(&arena);
    *histogram_series = collector.histogram_series;
    return collector_finish(&collector, is_sound);
}

bool query_decode_summary(struct text body, struct query_summary *summary, struct error *error)
{
    struct decoding decoding = {0};
    struct arena arena = {0};
    struct text doubt;
    bool is_sound = query_reply_read(&arena, body, read_data, &decoding, &doubt, error);
    arena_free(&arena);
    *summary = decoding.summary;
    summary->is_partial = is_sound && doubt.length > 0;
    return is_sound;
}
