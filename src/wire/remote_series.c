#include "remote_series.h"

#include "fields.h"
#include "remote.pb-c.h"

#include <inttypes.h>

enum tag {
    TAG_LIST_ITEM = FIELD_BYTES(1), /* timeseries, results and chunked_series */
    TAG_SERIES_LABEL = FIELD_BYTES(1),
    TAG_SERIES_SAMPLE = FIELD_BYTES(2),
    TAG_SERIES_CHUNK = FIELD_BYTES(2),
    TAG_SERIES_HISTOGRAM = FIELD_BYTES(4),
    TAG_LABEL_NAME = FIELD_BYTES(1),
    TAG_LABEL_VALUE = FIELD_BYTES(2),
    TAG_SAMPLE_VALUE = FIELD_FIXED64(1),
    TAG_SAMPLE_TIME = FIELD_VARINT(2),
    TAG_CHUNK_TYPE = FIELD_VARINT(3),
    TAG_CHUNK_DATA = FIELD_BYTES(4),
};

/* A walk over fields stops early at bytes that are no field. */
static bool check_end(struct text rest, const char *what, struct error *error)
{
    return rest.length == 0 || FAIL(error, ERROR_INVALID, "%s is not valid protobuf", what);
}

/* A known field of the wrong type must not be skipped like an unknown one: its 0 would be wrong. */
static bool check_unknown(struct field field, uint64_t known_count, struct error *error)
{
    return field.tag >= FIELD_VARINT(known_count + 1) ||
           FAIL(error, ERROR_INVALID, "a protobuf field has the wrong type");
}

static bool read_label(struct collector *collector, struct text rest, struct error *error)
{
    struct label label = {TEXT(""), TEXT("")};
    for (struct field field; field_next(&rest, &field);) {
        if (field.tag == TAG_LABEL_NAME) {
            label.name = field.bytes;
        } else if (field.tag == TAG_LABEL_VALUE) {
            label.value = field.bytes;
        } else if (!check_unknown(field, 2, error)) {
            return false;
        }
    }
    ARRAY_PUSH(&collector->pairs, label);
    return check_end(rest, "a label", error);
}

static bool read_sample(struct collector *collector, struct text rest, struct error *error)
{
    struct sample sample = {0};
    for (struct field field; field_next(&rest, &field);) {
        if (field.tag == TAG_SAMPLE_VALUE) {
            memcpy(&sample.value, &field.number, sizeof sample.value);
        } else if (field.tag == TAG_SAMPLE_TIME) {
            sample.time = (millis)field.number;
        } else if (!check_unknown(field, 2, error)) {
            return false;
        }
    }
    ARRAY_PUSH(&collector->samples, sample);
    return check_end(rest, "a sample", error) && collector_check_size(collector, error);
}

static bool read_series(struct collector *collector, struct text rest, struct error *error)
{
    for (struct field field; field_next(&rest, &field);) {
        collector->has_histograms |= field.tag == TAG_SERIES_HISTOGRAM;
        if (!(field.tag == TAG_SERIES_LABEL    ? read_label(collector, field.bytes, error)
              : field.tag == TAG_SERIES_SAMPLE ? read_sample(collector, field.bytes, error)
                                               : check_unknown(field, 2, error))) {
            return false;
        }
    }
    struct labels labels;
    return check_end(rest, "a series", error) && collector_take_labels(collector, &labels, error) &&
           collector_end_series(collector, labels, error);
}

bool remote_series_read_list(struct collector *collector, struct text message, struct error *error)
{
    for (struct field field; field_next(&message, &field);) {
        if (!(field.tag == TAG_LIST_ITEM ? read_series(collector, field.bytes, error)
                                         : check_unknown(field, 1, error))) {
            return false;
        }
    }
    return check_end(message, "the list of series", error);
}

bool remote_series_read_response(struct collector *collector, struct text message,
                                 size_t *result_count, struct error *error)
{
    *result_count = 0;
    for (struct field field; field_next(&message, &field);) {
        *result_count += field.tag == TAG_LIST_ITEM;
        if (!(field.tag == TAG_LIST_ITEM ? remote_series_read_list(collector, field.bytes, error)
                                         : check_unknown(field, 1, error))) {
            return false;
        }
    }
    return check_end(message, "the list of results", error);
}

static bool read_chunk(struct collector *collector, struct text rest, struct error *error)
{
    uint64_t type = PROMETHEUS__CHUNK__ENCODING__UNKNOWN;
    struct text data = TEXT("");
    for (struct field field; field_next(&rest, &field);) {
        if (field.tag == TAG_CHUNK_TYPE) {
            type = field.number;
        } else if (field.tag == TAG_CHUNK_DATA) {
            data = field.bytes;
        }
    }
    if (!check_end(rest, "a chunk", error)) {
        return false;
    }
    switch (type) {
    case PROMETHEUS__CHUNK__ENCODING__XOR:
        return xor_decode(data, &collector->samples)
                   ? collector_check_size(collector, error)
                   : FAIL(error, ERROR_INVALID, "an XOR chunk is corrupt");
    case PROMETHEUS__CHUNK__ENCODING__HISTOGRAM:
    case PROMETHEUS__CHUNK__ENCODING__FLOAT_HISTOGRAM:
        collector->has_histograms = true;
        return true;
    default:
        return FAIL(error, ERROR_UNSUPPORTED, "chunks of type %" PRIu64 " are not decoded here",
                    type);
    }
}

static bool read_chunked_labels(struct collector *collector, struct text rest,
                                struct labels *labels, struct error *error)
{
    for (struct field field; field_next(&rest, &field);) {
        if (!(field.tag == TAG_SERIES_LABEL
                  ? read_label(collector, field.bytes, error)
                  : field.tag == TAG_SERIES_CHUNK || check_unknown(field, 2, error))) {
            return false;
        }
    }
    return check_end(rest, "a series", error) && collector_take_labels(collector, labels, error);
}

static bool read_chunked_series(struct collector *collector, struct text rest,
                                struct labels *current, struct error *error)
{
    struct labels labels;
    if (!read_chunked_labels(collector, rest, &labels, error) ||
        (!labels_equal(labels, *current) && !collector_end_series(collector, *current, error))) {
        return false;
    }
    *current = labels;
    for (struct field field; field_next(&rest, &field);) {
        if (field.tag == TAG_SERIES_CHUNK && !read_chunk(collector, field.bytes, error)) {
            return false;
        }
    }
    return true;
}

bool remote_series_read_chunked(struct collector *collector, struct text message,
                                struct labels *current, struct error *error)
{
    for (struct field field; field_next(&message, &field);) {
        if (!(field.tag == TAG_LIST_ITEM
                  ? read_chunked_series(collector, field.bytes, current, error)
                  : check_unknown(field, 1, error))) {
            return false;
        }
    }
    return check_end(message, "a frame", error);
}
