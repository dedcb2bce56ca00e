#include "freshet/wire/json.h"

#include "freshet/base/number.h"
#include "freshet/wire/query_encode.h"

#include <math.h>

/* Writes what goes before a value, and returns where the value goes. */
static struct buffer *begin_value(struct json *json, const char *key)
{
    if (json->needs_comma) {
        buffer_add_byte(json->out, ',');
    }
    if (key) {
        buffer_add_quoted(json->out, text_of(key));
        buffer_add_byte(json->out, ':');
    }
    json->needs_comma = true;
    return json->out;
}

static void begin_container(struct json *json, const char *key, char opener)
{
    buffer_add_byte(begin_value(json, key), opener);
    json->needs_comma = false;
}

static void end_container(struct json *json, char closer)
{
    buffer_add_byte(json->out, closer);
    json->needs_comma = true;
}

void json_begin_object(struct json *json, const char *key)
{
    begin_container(json, key, '{');
}

void json_end_object(struct json *json)
{
    end_container(json, '}');
}

void json_begin_array(struct json *json, const char *key)
{
    begin_container(json, key, '[');
}

void json_end_array(struct json *json)
{
    end_container(json, ']');
}

void json_text(struct json *json, const char *key, struct text value)
{
    buffer_add_quoted(begin_value(json, key), value);
}

void json_string(struct json *json, const char *key, const char *value)
{
    if (value) {
        json_text(json, key, text_of(value));
    } else {
        json_null(json, key);
    }
}

void json_number(struct json *json, const char *key, double value)
{
    if (isfinite(value)) {
        number_write(begin_value(json, key), value);
    } else {
        json_null(json, key);
    }
}

void json_integer(struct json *json, const char *key, int64_t value)
{
    number_write_integer(begin_value(json, key), value);
}

void json_seconds(struct json *json, const char *key, millis value)
{
    time_write_seconds(begin_value(json, key), value);
}

void json_bool(struct json *json, const char *key, bool value)
{
    json_raw(json, key, value ? TEXT("true") : TEXT("false"));
}

void json_null(struct json *json, const char *key)
{
    json_raw(json, key, TEXT("null"));
}

void json_labels(struct json *json, const char *key, struct labels labels)
{
    query_encode_labels(begin_value(json, key), labels);
}

void json_raw(struct json *json, const char *key, struct text value)
{
    buffer_add(begin_value(json, key), value);
}

void json_begin_success(struct json *json)
{
    json_begin_object(json, NULL);
    json_string(json, "status", "success");
    json_begin_object(json, "data");
}

void json_end_success(struct json *json)
{
    json_end_object(json);
    json_end_object(json);
}
