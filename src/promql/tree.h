/* The syntax tree, which the parser builds and the evaluator walks. Its types have been checked. */
#ifndef FRESHET_PROMQL_TREE_H
#define FRESHET_PROMQL_TREE_H

#include "freshet/promql/query.h"
#include "language.h"

enum node_kind {
    NODE_NUMBER,
    NODE_STRING,
    NODE_SELECTOR,
    NODE_SUBQUERY,
    NODE_NEGATION,
    NODE_BINARY,
    NODE_CALL, /* of a function or an aggregation */
};

/* The labels that identify a group or a match. A zeroed one is `by ()`. */
struct grouping {
    struct texts names;
    bool is_without; /* all labels but these and the metric name, as in `without` and `ignoring` */
    bool keeps_name; /* with is_without: the metric name counts after all */
};

enum cardinality {
    ONE_TO_ONE,
    MANY_TO_ONE,
    ONE_TO_MANY,
};

struct binary {
    const struct binary_operator *operation;
    struct grouping matching;
    struct texts included; /* the labels after group_left or group_right */
    enum cardinality cardinality;
    bool is_bool;
};

struct call {
    const struct function *function;
    struct grouping grouping; /* of an aggregation */
    struct regex *regex;      /* of label_replace() */
};

struct node {
    enum node_kind kind;
    enum value_type type;
    const char *start; /* in the query's text */
    struct ARRAY(struct node *) operands;
    millis range; /* of a selector or subquery */
    unsigned depth;
    bool has_offset;
    bool has_at;
    bool is_bracketed;
    union {
        double number;
        struct text string;
        struct selector selector;
        struct binary binary;
        struct call call;
    };
};

struct unsupported {
    const char *start; /* in the query's text; NULL if the whole query can be evaluated */
    const char *name;
    const char *advice; /* NULL for a function */
};

struct promql_query {
    struct arena arena; /* holds the query itself too */
    struct text text;
    const struct node *root;
    struct promql_uses uses;
    struct ARRAY(struct regex *) regexes;
    struct unsupported unsupported; /* the first such part */
};

#endif
