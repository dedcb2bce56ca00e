/* URL queries and application/x-www-form-urlencoded bodies. */
#ifndef FRESHET_WIRE_FORM_H
#define FRESHET_WIRE_FORM_H

#include "freshet/base/array.h"
#include "freshet/base/buffer.h"
#include "freshet/base/error.h"
#include "freshet/base/time.h"

#define FORM_CONTENT_TYPE "application/x-www-form-urlencoded"
#define FORM_MAX_FIELDS 10000

/* Both are decoded, and followed by a NUL; they may hold NULs too. */
struct form_field {
    struct text name;
    struct text value;
};

/* Lives in an arena, with its fields in the order given. A zeroed form is empty. */
struct form ARRAY(struct form_field);

/*
 * Adds the fields of `encoded`, which has no leading "?". A name without "=" has the empty value.
 * Prometheus prefers a body's fields to the URL's, so decode the body first. Fails on a bad
 * percent escape and past FORM_MAX_FIELDS.
 */
bool form_decode(struct arena *arena, struct text encoded, struct form *form, struct error *error);

/* The first value with this name, or NULL. */
const struct text *form_get(const struct form *form, const char *name);

/* Every value with this name. The array is in the arena. */
struct texts form_get_all(struct arena *arena, const struct form *form, const char *name);

/* Appends name=value, after a "&" unless the buffer is empty or ends in "?". */
void form_encode(struct buffer *out, struct text name, struct text value);

/* Appends the fields of an instant query in the same way. TIME_MAX leaves the time out. */
void form_encode_query(struct buffer *out, struct text query, millis time);

#endif
