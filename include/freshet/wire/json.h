/*
 * Writes JSON straight into a buffer, and places the commas: `struct json json = {.out = &out};`.
 * Each `key` names a member of the open object, and is NULL in an array and at the top.
 */
#ifndef FRESHET_WIRE_JSON_H
#define FRESHET_WIRE_JSON_H

#include "freshet/base/time.h"
#include "freshet/series/labels.h"

struct json {
    struct buffer *out;
    bool needs_comma;
};

void json_begin_object(struct json *json, const char *key);
void json_end_object(struct json *json);
void json_begin_array(struct json *json, const char *key);
void json_end_array(struct json *json);

void json_text(struct json *json, const char *key, struct text value);
void json_string(struct json *json, const char *key, const char *value); /* NULL is null */
void json_number(struct json *json, const char *key, double value);      /* null unless finite */
void json_integer(struct json *json, const char *key, int64_t value);
void json_seconds(struct json *json, const char *key, millis value);
void json_bool(struct json *json, const char *key, bool value);
void json_null(struct json *json, const char *key);
void json_labels(struct json *json, const char *key, struct labels labels);

/* The value is JSON already. */
void json_raw(struct json *json, const char *key, struct text value);

/* Open and close a successful reply of the HTTP API. Members in between are those of its "data". */
void json_begin_success(struct json *json);
void json_end_success(struct json *json);

#endif
