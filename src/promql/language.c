#include "language.h"

#include "freshet/base/memory.h"

#include <math.h>
#include <stdlib.h>
#include <strings.h>

static double add(double left, double right)
{
    return left + right;
}

static double subtract(double left, double right)
{
    return left - right;
}

static double multiply(double left, double right)
{
    return left * right;
}

static double divide(double left, double right)
{
    return left / right;
}

static double equal(double left, double right)
{
    return left == right;
}

static double unequal(double left, double right)
{
    return left != right;
}

static double less(double left, double right)
{
    return left < right;
}

static double at_most(double left, double right)
{
    return left <= right;
}

static double greater(double left, double right)
{
    return left > right;
}

static double at_least(double left, double right)
{
    return left >= right;
}

static const struct binary_operator operators[] = {
    {"+", OPERATOR_ARITHMETIC, PRECEDENCE_SUM, add},
    {"-", OPERATOR_ARITHMETIC, PRECEDENCE_SUM, subtract},
    {"*", OPERATOR_ARITHMETIC, PRECEDENCE_PRODUCT, multiply},
    {"/", OPERATOR_ARITHMETIC, PRECEDENCE_PRODUCT, divide},
    {"%", OPERATOR_ARITHMETIC, PRECEDENCE_PRODUCT, fmod},
    {"atan2", OPERATOR_ARITHMETIC, PRECEDENCE_PRODUCT, atan2},
    {"^", OPERATOR_ARITHMETIC, PRECEDENCE_POWER, pow},
    {"==", OPERATOR_COMPARISON, PRECEDENCE_COMPARISON, equal},
    {"!=", OPERATOR_COMPARISON, PRECEDENCE_COMPARISON, unequal},
    {"<", OPERATOR_COMPARISON, PRECEDENCE_COMPARISON, less},
    {"<=", OPERATOR_COMPARISON, PRECEDENCE_COMPARISON, at_most},
    {">", OPERATOR_COMPARISON, PRECEDENCE_COMPARISON, greater},
    {">=", OPERATOR_COMPARISON, PRECEDENCE_COMPARISON, at_least},
    {"</", OPERATOR_TRIM, PRECEDENCE_COMPARISON, NULL},
    {">/", OPERATOR_TRIM, PRECEDENCE_COMPARISON, NULL},
    {"and", OPERATOR_AND, PRECEDENCE_AND, NULL},
    {"unless", OPERATOR_UNLESS, PRECEDENCE_AND, NULL},
    {"or", OPERATOR_OR, PRECEDENCE_OR, NULL},
};

/* Sorted by name. holt_winters is Prometheus 2's, whose queries are passed through too. */
static const struct function functions[] = {
    {"abs", .parameters = "v", .method = METHOD_MAP, .map = fabs},
    {"absent", .parameters = "v", .method = METHOD_ABSENT},
    {"absent_over_time", .parameters = "r"},
    {"acos", .parameters = "v"},
    {"acosh", .parameters = "v"},
    {"asin", .parameters = "v"},
    {"asinh", .parameters = "v"},
    {"atan", .parameters = "v"},
    {"atanh", .parameters = "v"},
    {"avg", .parameters = "v", .method = METHOD_AVG, .is_aggregation = true},
    {"avg_over_time", .parameters = "r", .method = METHOD_RANGE, .range = RANGE_AVG_OVER_TIME},
    {"bottomk", .parameters = "sv", .method = METHOD_BOTTOMK, .is_aggregation = true},
    {"ceil", .parameters = "v", .method = METHOD_MAP, .map = ceil},
    {"changes", .parameters = "r"},
    {"clamp", .parameters = "vss", .method = METHOD_CLAMP},
    {"clamp_max", .parameters = "vs", .method = METHOD_CLAMP_MAX},
    {"clamp_min", .parameters = "vs", .method = METHOD_CLAMP_MIN},
    {"cos", .parameters = "v"},
    {"cosh", .parameters = "v"},
    {"count", .parameters = "v", .method = METHOD_COUNT, .is_aggregation = true},
    {"count_over_time", .parameters = "r"},
    {"count_values", .parameters = "tv", .is_aggregation = true},
    {"day_of_month", .parameters = "v", .optional = 1},
    {"day_of_week", .parameters = "v", .optional = 1},
    {"day_of_year", .parameters = "v", .optional = 1},
    {"days_in_month", .parameters = "v", .optional = 1},
    {"deg", .parameters = "v"},
    {"delta", .parameters = "r", .method = METHOD_RANGE, .range = RANGE_DELTA},
    {"deriv", .parameters = "r"},
    {"double_exponential_smoothing", .parameters = "rss"},
    {"end", .parameters = "", .gives_scalar = true},
    {"exp", .parameters = "v"},
    {"first_over_time", .parameters = "r"},
    {"floor", .parameters = "v", .method = METHOD_MAP, .map = floor},
    {"group", .parameters = "v", .method = METHOD_GROUP, .is_aggregation = true},
    {"histogram_avg", .parameters = "v"},
    {"histogram_count", .parameters = "v"},
    {"histogram_fraction", .parameters = "ssv"},
    {"histogram_quantile", .parameters = "sv", .method = METHOD_HISTOGRAM_QUANTILE},
    {"histogram_quantiles", .parameters = "vts", .is_variadic = true},
    {"histogram_stddev", .parameters = "v"},
    {"histogram_stdvar", .parameters = "v"},
    {"histogram_sum", .parameters = "v"},
    {"holt_winters", .parameters = "rss"},
    {"hour", .parameters = "v", .optional = 1},
    {"idelta", .parameters = "r"},
    {"increase", .parameters = "r", .method = METHOD_RANGE, .range = RANGE_INCREASE},
    {"info", .parameters = "vv", .optional = 1},
    {"irate", .parameters = "r", .method = METHOD_RANGE, .range = RANGE_IRATE},
    {"label_join", .parameters = "vttt", .optional = 1, .is_variadic = true},
    {"label_replace", .parameters = "vtttt", .method = METHOD_LABEL_REPLACE},
    {"last_over_time", .parameters = "r"},
    {"limit_ratio", .parameters = "sv", .is_aggregation = true},
    {"limitk", .parameters = "sv", .is_aggregation = true},
    {"ln", .parameters = "v"},
    {"log10", .parameters = "v"},
    {"log2", .parameters = "v"},
    {"mad_over_time", .parameters = "r"},
    {"max", .parameters = "v", .method = METHOD_MAX, .is_aggregation = true},
    {"max_of", .parameters = "ss", .gives_scalar = true},
    {"max_over_time", .parameters = "r", .method = METHOD_RANGE, .range = RANGE_MAX_OVER_TIME},
    {"min", .parameters = "v", .method = METHOD_MIN, .is_aggregation = true},
    {"min_of", .parameters = "ss", .gives_scalar = true},
    {"min_over_time", .parameters = "r", .method = METHOD_RANGE, .range = RANGE_MIN_OVER_TIME},
    {"minute", .parameters = "v", .optional = 1},
    {"month", .parameters = "v", .optional = 1},
    {"pi", .parameters = "", .gives_scalar = true},
    {"predict_linear", .parameters = "rs"},
    {"present_over_time", .parameters = "r"},
    {"quantile", .parameters = "sv", .method = METHOD_QUANTILE, .is_aggregation = true},
    {"quantile_over_time", .parameters = "sr"},
    {"rad", .parameters = "v"},
    {"range", .parameters = "", .gives_scalar = true},
    {"rate", .parameters = "r", .method = METHOD_RANGE, .range = RANGE_RATE},
    {"resets", .parameters = "r"},
    {"round", .parameters = "vs", .method = METHOD_ROUND, .optional = 1},
    {"scalar", .parameters = "v", .method = METHOD_SCALAR, .gives_scalar = true},
    {"sgn", .parameters = "v"},
    {"sin", .parameters = "v"},
    {"sinh", .parameters = "v"},
    {"sort", .parameters = "v"},
    {"sort_by_label", .parameters = "vt", .optional = 1, .is_variadic = true},
    {"sort_by_label_desc", .parameters = "vt", .optional = 1, .is_variadic = true},
    {"sort_desc", .parameters = "v"},
    {"sqrt", .parameters = "v", .method = METHOD_MAP, .map = sqrt},
    {"start", .parameters = "", .gives_scalar = true},
    {"start_timestamp", .parameters = "v"},
    {"stddev", .parameters = "v", .method = METHOD_STDDEV, .is_aggregation = true},
    {"stddev_over_time", .parameters = "r"},
    {"stdvar", .parameters = "v", .method = METHOD_STDVAR, .is_aggregation = true},
    {"stdvar_over_time", .parameters = "r"},
    {"step", .parameters = "", .gives_scalar = true},
    {"sum", .parameters = "v", .method = METHOD_SUM, .is_aggregation = true},
    {"sum_over_time", .parameters = "r"},
    {"tan", .parameters = "v"},
    {"tanh", .parameters = "v"},
    {"time", .parameters = "", .method = METHOD_TIME, .gives_scalar = true},
    {"timestamp", .parameters = "v", .method = METHOD_TIMESTAMP},
    {"topk", .parameters = "sv", .method = METHOD_TOPK, .is_aggregation = true},
    {"ts_of_first_over_time", .parameters = "r"},
    {"ts_of_last_over_time", .parameters = "r"},
    {"ts_of_max_over_time", .parameters = "r"},
    {"ts_of_min_over_time", .parameters = "r"},
    {"vector", .parameters = "s", .method = METHOD_VECTOR},
    {"year", .parameters = "v", .optional = 1},
};

static int compare_keyword(struct text word, const char *keyword)
{
    int order = strncasecmp(word.data, keyword, word.length);
    return order ? order : -(keyword[word.length] != '\0');
}

bool language_is_keyword(struct text word, const char *keyword)
{
    /* Setting this bit lowers a letter, and rules out most words without a call. */
    return word.length > 0 && (word.data[0] | ' ') == (keyword[0] | ' ') &&
           compare_keyword(word, keyword) == 0;
}

const struct binary_operator *language_operator(struct text name)
{
    for (size_t i = 0; i < COUNT_OF(operators); i++) {
        if (language_is_keyword(name, operators[i].name)) {
            return &operators[i];
        }
    }
    return NULL;
}

static int compare_function(const void *name, const void *function)
{
    return compare_keyword(*(const struct text *)name, ((const struct function *)function)->name);
}

const struct function *language_function(struct text name)
{
    const struct function *found =
        bsearch(&name, functions, COUNT_OF(functions), sizeof *functions, compare_function);
    return found && (found->is_aggregation || text_is(name, found->name)) ? found : NULL;
}

const char *language_type_name(enum value_type type)
{
    switch (type) {
    case TYPE_SCALAR:
        return "a scalar";
    case TYPE_VECTOR:
        return "an instant vector";
    case TYPE_RANGE:
        return "a range vector";
    case TYPE_STRING:
        break;
    }
    return "a string";
}
