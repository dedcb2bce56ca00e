/* What one query may cost. Past any of these it is refused, with a message that gives the limit. */
#ifndef FRESHET_PROMQL_LIMITS_H
#define FRESHET_PROMQL_LIMITS_H

/* On the form of a query: from promql_parse(), the first two as ERROR_TOO_LARGE. */
#define PROMQL_MOST_LENGTH 65536 /* bytes */
#define PROMQL_MOST_DEPTH 1000   /* brackets, calls and operators; a + b + c is two deep */
#define PROMQL_MOST_REGEXES 256
#define PROMQL_MOST_LABELS 128 /* in one selector, or in one list such as by (...) */

/* On one evaluation: ERROR_UNSUPPORTED from promql_evaluate(). */
#define PROMQL_MOST_ELEMENTS 1000000     /* in the result, and in each vector on the way */
#define PROMQL_MOST_MEBIBYTES 1024       /* of elements and labels, summed over those vectors */
#define PROMQL_MOST_REGEX_STEPS 30000000 /* of all label_replace() calls together */
#define PROMQL_MOST_LABEL_LENGTH 16384   /* bytes in a value that label_replace() makes */

#endif
