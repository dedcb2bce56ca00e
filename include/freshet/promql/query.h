/* Parsed PromQL: the whole language of Prometheus 3, whether or not it can be evaluated here. */
#ifndef FRESHET_PROMQL_QUERY_H
#define FRESHET_PROMQL_QUERY_H

#include "freshet/promql/range.h"
#include "freshet/series/selector.h"

/* One selector of a query, and how the query uses it. */
struct promql_use {
    const struct selector *selector; /* the metric name is a matcher on __name__ */
    millis range;                    /* its own [range], or 0 */
    enum range_function function;    /* the one applied directly to its own range, if any */
    bool is_shifted;                 /* offset or @ applies to it, or to a subquery around it */
    bool is_inside_absent;           /* it lies within absent() or absent_over_time() */
};

struct promql_uses ARRAY(struct promql_use);

/* Copies the text. The error gives the position, and is ERROR_INVALID but for some limits. */
struct promql_query *promql_parse(struct text text, struct error *error);
void promql_free(struct promql_query *query);

/* About how many bytes it keeps. */
size_t promql_size(const struct promql_query *query);

/* These are valid for as long as the query. The text is followed by a NUL. */
struct text promql_text(const struct promql_query *query);
const struct promql_uses *promql_uses(const struct promql_query *query);

/* If the query is just a selector, or one range function of one, with no modifier; else NULL. */
const struct promql_use *promql_as_input(const struct promql_query *query);

/*
 * Whether each element of the result rests only on series that have its value of this label, so
 * that filtering the selectors by the label is the same as filtering the result.
 */
bool promql_keeps_label(const struct promql_query *query, struct text name);

/* Fails with ERROR_UNSUPPORTED, naming the first part that is not evaluated here. */
bool promql_check_supported(const struct promql_query *query, struct error *error);

#endif
