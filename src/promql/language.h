/* The operators, functions and aggregations of PromQL, each declared once. */
#ifndef FRESHET_PROMQL_LANGUAGE_H
#define FRESHET_PROMQL_LANGUAGE_H

#include "freshet/promql/range.h"

/* The letters are those of a function's `parameters`. */
enum value_type {
    TYPE_SCALAR = 's',
    TYPE_VECTOR = 'v',
    TYPE_RANGE = 'r',
    TYPE_STRING = 't',
};

enum operator_kind {
    OPERATOR_ARITHMETIC,
    OPERATOR_COMPARISON,
    OPERATOR_AND,
    OPERATOR_OR,
    OPERATOR_UNLESS,
    OPERATOR_TRIM, /* of native histograms; not evaluated */
};

enum precedence {
    PRECEDENCE_OR,
    PRECEDENCE_AND,
    PRECEDENCE_COMPARISON,
    PRECEDENCE_SUM,
    PRECEDENCE_PRODUCT,
    PRECEDENCE_POWER, /* the only one that groups to the right */
};

struct binary_operator {
    const char *name;
    enum operator_kind kind;
    enum precedence precedence;
    double (*apply)(double left, double right); /* a comparison gives 1 or 0 */
};

/* How a function is evaluated. */
enum method {
    METHOD_NONE,
    METHOD_ABSENT,
    METHOD_AVG,
    METHOD_BOTTOMK,
    METHOD_CLAMP,
    METHOD_CLAMP_MAX,
    METHOD_CLAMP_MIN,
    METHOD_COUNT,
    METHOD_GROUP,
    METHOD_HISTOGRAM_QUANTILE,
    METHOD_LABEL_REPLACE,
    METHOD_MAP,
    METHOD_MAX,
    METHOD_MIN,
    METHOD_QUANTILE,
    METHOD_RANGE,
    METHOD_ROUND,
    METHOD_SCALAR,
    METHOD_STDDEV,
    METHOD_STDVAR,
    METHOD_SUM,
    METHOD_TIME,
    METHOD_TIMESTAMP,
    METHOD_TOPK,
    METHOD_VECTOR,
};

/* The most that a function with a method takes. */
#define MOST_EVALUATED_ARGUMENTS 5

struct function {
    const char *name;
    const char *parameters; /* a letter for each */
    double (*map)(double);  /* for METHOD_MAP */
    enum method method;
    enum range_function range; /* for METHOD_RANGE */
    uint8_t optional;          /* how many of the last parameters may be left out */
    bool is_variadic;          /* the last parameter may be repeated */
    bool is_aggregation;
    bool gives_scalar;
};

/* NULL if there is none. Operators and aggregations are keywords, so any letter case will do. */
const struct binary_operator *language_operator(struct text name);
const struct function *language_function(struct text name);

/* Whether the word is this lower-case keyword, in any letter case. */
bool language_is_keyword(struct text word, const char *keyword);

/* For messages, such as "an instant vector". */
const char *language_type_name(enum value_type type);

static inline bool operator_is_set(const struct binary_operator *binary)
{
    return binary->precedence <= PRECEDENCE_AND;
}

#endif
