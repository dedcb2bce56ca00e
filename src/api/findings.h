/* Groups and backends as JSON for people: what explanations and the status page share. */
#ifndef FRESHET_API_FINDINGS_H
#define FRESHET_API_FINDINGS_H

#include "freshet/signal/report.h"
#include "freshet/wire/json.h"

/* From worst to best, which is the order in which groups are shown. */
enum standing {
    STANDING_REFUSED,
    STANDING_ABSENT,
    STANDING_DEGRADED, /* it is answered, though a backend is held, missing or invalid */
    STANDING_OK,
    STANDING_COUNT,
};

enum standing findings_standing(const struct group_report *report);
const char *findings_standing_name(enum standing standing);

/* Each of the following writes members of the open object. */

/* Seconds since `origin`, or null for NO_ORIGIN. */
void findings_write_age(struct json *json, const char *key, millis origin, millis now);

/* The states that occur, out of STATE_COUNT counts. */
void findings_write_counts(struct json *json, const uint32_t *counts);

/* `name` is a query for that group alone. */
void findings_write_group(struct json *json, const char *name, const struct group_report *report,
                          millis now);

void findings_write_presence(struct json *json, struct recollection recollection);

/* The worst `limit` of them, and the labels that all share. It sorts them. */
void findings_write_backends(struct json *json, struct backend_reports *backends, size_t limit,
                             millis now, struct arena *arena);

#endif
