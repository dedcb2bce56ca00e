#include "freshet/wire/grpc.h"

#include "externalscaler.pb-c.h"
#include "freshet/base/memory.h"
#include "message.h"

#include <ctype.h>
#include <endian.h>
#include <math.h>

#define FLAG_COMPRESSED 1
#define MOST_TIMEOUT_DIGITS 8

bool grpc_next_message(struct text received, size_t max_size, struct text *message, size_t *size,
                       struct error *error)
{
    *size = 0;
    if (received.length < GRPC_PREFIX_SIZE) {
        return true;
    }
    if (received.data[0] == FLAG_COMPRESSED) {
        return FAIL(error, ERROR_UNSUPPORTED, "compressed gRPC messages are not accepted");
    }
    if (received.data[0] != 0) {
        return FAIL(error, ERROR_INVALID, "a gRPC message starts with an unknown flag");
    }
    uint32_t sent_length;
    memcpy(&sent_length, received.data + 1, sizeof sent_length);
    size_t length = be32toh(sent_length);
    if (length > max_size) {
        return FAIL(error, ERROR_TOO_LARGE, "a gRPC message has %zu bytes, and the limit is %zu",
                    length, max_size);
    }
    if (received.length - GRPC_PREFIX_SIZE >= length) {
        *message = (struct text){received.data + GRPC_PREFIX_SIZE, length};
        *size = GRPC_PREFIX_SIZE + length;
    }
    return true;
}

bool grpc_parse_timeout(struct text value, millis *timeout, struct error *error)
{
    static const struct {
        char letter;
        millis times;
        millis parts;
    } units[] = {
        {'H', HOUR, 1}, {'M', MINUTE, 1}, {'S', SECOND, 1},
        {'m', 1, 1},    {'u', 1, 1000},   {'n', 1, 1000000},
    };
    millis count = 0;
    size_t digits = 0;
    while (digits < value.length && digits < MOST_TIMEOUT_DIGITS &&
           isdigit((unsigned char)value.data[digits])) {
        count = 10 * count + (value.data[digits++] - '0');
    }
    for (size_t i = 0; i < COUNT_OF(units); i++) {
        if (digits > 0 && digits + 1 == value.length && value.data[digits] == units[i].letter) {
            *timeout = (count * units[i].times + units[i].parts - 1) / units[i].parts;
            return true;
        }
    }
    return FAIL(error, ERROR_INVALID, "grpc-timeout must be up to %d digits and a unit, such as 3S",
                MOST_TIMEOUT_DIGITS);
}

static bool copy_text(struct arena *arena, ProtobufCBinaryData bytes, struct text *text,
                      struct error *error)
{
    *text = arena_copy(arena, message_text(bytes));
    return text_is_utf8(*text) ||
           FAIL(error, ERROR_INVALID, "the request has text that is not UTF-8");
}

bool grpc_decode_object_ref(struct arena *arena, struct text message,
                            struct scaler_request *request, struct error *error)
{
    *request = (struct scaler_request){.metric_name = TEXT("")};
    const Externalscaler__ScaledObjectRef *object =
        message_unpack(arena, &externalscaler__scaled_object_ref__descriptor, message);
    if (!object) {
        return FAIL(error, ERROR_INVALID, "the request has no valid ScaledObjectRef");
    }
    for (size_t i = 0; i < object->n_scaler_metadata; i++) {
        struct label entry;
        if (!copy_text(arena, object->scaler_metadata[i]->key, &entry.name, error) ||
            !copy_text(arena, object->scaler_metadata[i]->value, &entry.value, error)) {
            return false;
        }
        ARENA_PUSH(arena, &request->metadata, entry);
    }
    return copy_text(arena, object->name, &request->name, error) &&
           copy_text(arena, object->namespace_name, &request->namespace_name, error);
}

bool grpc_decode_metrics_request(struct arena *arena, struct text message,
                                 struct scaler_request *request, struct error *error)
{
    const Externalscaler__GetMetricsRequest *outer =
        message_unpack(arena, &externalscaler__get_metrics_request__descriptor, message);
    if (!outer) {
        return FAIL(error, ERROR_INVALID, "the request is not a valid GetMetricsRequest");
    }
    return grpc_decode_object_ref(arena, message_text(outer->scaled_object_ref), request, error) &&
           copy_text(arena, outer->metric_name, &request->metric_name, error);
}

const struct text *grpc_metadata(const struct scaler_request *request, const char *key)
{
    /* In a protobuf map, the last entry for a key counts. */
    const struct text *value = NULL;
    ARRAY_EACH(entry, &request->metadata) {
        value = text_is(entry->name, key) ? &entry->value : value;
    }
    return value;
}

static void add_message(struct buffer *out, const ProtobufCMessage *message)
{
    uint32_t length = htobe32((uint32_t)protobuf_c_message_get_packed_size(message));
    buffer_add_byte(out, 0);
    buffer_add(out, (struct text){(const char *)&length, sizeof length});
    message_pack(out, message);
}

/* Up, so that some load never reads as none. */
static int64_t round_up(double value)
{
    const double largest = 0x1p62;
    return (int64_t)ceil(fmax(-largest, fmin(value, largest)));
}

void grpc_encode_is_active(struct buffer *out, bool is_active)
{
    Externalscaler__IsActiveResponse response = EXTERNALSCALER__IS_ACTIVE_RESPONSE__INIT;
    response.result = is_active;
    add_message(out, &response.base);
}

void grpc_encode_metric_spec(struct buffer *out, struct text metric_name, double target)
{
    Externalscaler__MetricSpec spec = EXTERNALSCALER__METRIC_SPEC__INIT;
    spec.metric_name = message_bytes(metric_name);
    spec.target_size = round_up(target);
    spec.target_size_float = target;
    Externalscaler__GetMetricSpecResponse response = EXTERNALSCALER__GET_METRIC_SPEC_RESPONSE__INIT;
    response.metric_specs = &(Externalscaler__MetricSpec *){&spec};
    response.n_metric_specs = 1;
    add_message(out, &response.base);
}

void grpc_encode_metric_value(struct buffer *out, struct text metric_name, double value)
{
    Externalscaler__MetricValue metric = EXTERNALSCALER__METRIC_VALUE__INIT;
    metric.metric_name = message_bytes(metric_name);
    metric.metric_value = round_up(value);
    metric.metric_value_float = value;
    Externalscaler__GetMetricsResponse response = EXTERNALSCALER__GET_METRICS_RESPONSE__INIT;
    response.metric_values = &(Externalscaler__MetricValue *){&metric};
    response.n_metric_values = 1;
    add_message(out, &response.base);
}
