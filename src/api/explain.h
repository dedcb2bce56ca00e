/* The two halves of an explanation. Each writes the members "steps" and "selectors". */
#ifndef FRESHET_API_EXPLAIN_H
#define FRESHET_API_EXPLAIN_H

#include "findings.h"
#include "reply.h"

/* For one selector. The worst are shown, and the rest are counted. */
#define EXPLAIN_MOST_GROUPS 10
#define EXPLAIN_MOST_BACKENDS 50

void explain_signals(struct json *json, struct signals *signals, const struct promql_query *query,
                     millis now, struct arena *arena);
void explain_guard(struct json *json, const struct reply *reply, struct arena *arena);

#endif
