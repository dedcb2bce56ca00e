/* The evaluator. It sees series only through a promql_source, and time is an argument. */
#ifndef FRESHET_PROMQL_EVALUATE_H
#define FRESHET_PROMQL_EVALUATE_H

#include "freshet/promql/query.h"
#include "freshet/series/element.h"

struct promql_vector {
    struct elements elements;
    /*
     * Set when a selector matched nothing, though that need not mean "no load": the text to refuse
     * with. It spreads to all that is computed from the vector, until `or` or absent() handles it.
     */
    const char *absence;
    /* When the vector's selectors were last known to match nothing more, or NO_ORIGIN. */
    millis complete_at;
};

struct promql_range {
    struct labels labels;
    struct samples samples;
    struct evidence evidence; /* of the series at the end of the range */
};

struct promql_matrix {
    struct ARRAY(struct promql_range) series;
    const char *absence; /* both as in a vector */
    millis complete_at;
};

/*
 * Each function fills `out`, which comes empty with complete_at = NO_ORIGIN. The array is in the
 * arena and the evaluator may change it; what the items point to outlasts the evaluation.
 */
struct promql_source {
    void *context;
    bool (*select)(void *context, const struct selector *selector, millis time, struct arena *arena,
                   struct promql_vector *out, struct error *error);
    bool (*select_range)(void *context, const struct selector *selector, millis end, millis range,
                         struct arena *arena, struct promql_matrix *out, struct error *error);
};

/*
 * The result lives in the arena and may point into the query. A scalar becomes one element without
 * labels. Refusals and absence are part of the result, not failures: the caller judges them.
 */
bool promql_evaluate(const struct promql_query *query, const struct promql_source *source,
                     millis time, struct arena *arena, struct promql_vector *result,
                     struct error *error);

#endif
