/*
 * Amends the JSON replies of an upstream's query API. Each function appends the new body to `out`,
 * or fails with ERROR_UPSTREAM and appends nothing. What is not amended keeps its bytes.
 */
#ifndef FRESHET_WIRE_QUERY_EDIT_H
#define FRESHET_WIRE_QUERY_EDIT_H

#include "freshet/base/time.h"
#include "freshet/series/labels.h"

/* What to amend when there is no upstream. */
#define QUERY_EMPTY_LIST TEXT("{\"status\":\"success\",\"data\":[]}")
#define QUERY_EMPTY_METADATA TEXT("{\"status\":\"success\",\"data\":{}}")

/* For /api/v1/series. A label set that the reply has already is not repeated. */
bool query_edit_add_series(struct buffer *out, struct text body, const struct labels *sets,
                           size_t count, struct error *error);

/* For /api/v1/labels and /api/v1/label/NAME/values. The result is sorted and distinct. */
bool query_edit_add_strings(struct buffer *out, struct text body, const struct texts *strings,
                            struct error *error);

struct metric_metadata {
    const char *name;
    const char *type;
    const char *help;
};

/* For /api/v1/metadata. An entry replaces the upstream's for that name. */
bool query_edit_add_metadata(struct buffer *out, struct text body,
                             const struct metric_metadata *entries, size_t count,
                             struct error *error);

/*
 * Gives the only element of a vector an "origin" and an "age", and the origin as its time. A
 * scalar has only the time to change.
 */
bool query_edit_stamp(struct buffer *out, struct text body, millis origin, millis now,
                      struct error *error);

#endif
