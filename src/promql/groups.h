/* Items sorted into groups by some of their labels: the basis of aggregations and joins. */
#ifndef FRESHET_PROMQL_GROUPS_H
#define FRESHET_PROMQL_GROUPS_H

#include "evaluation.h"
#include "freshet/base/table.h"

struct group {
    struct table_entry entry;
    struct labels key;
    struct ARRAY(const struct element *) members; /* at least one */
    struct evidence evidence;                     /* of all members */
    bool drops_name;                              /* some member does */
    bool is_matched;                              /* for a join to set */
};

struct groups {
    struct evaluation *evaluation;
    const struct grouping *grouping;
    struct ARRAY(struct group *) list; /* in order of first appearance */
    struct table table;
};

/* The groups point to the elements and the grouping. */
struct groups groups_of(struct evaluation *evaluation, const struct elements *elements,
                        const struct grouping *grouping);
void groups_free(struct groups *groups);

/* The group that an element with these labels would belong to, or NULL. */
struct group *groups_find(const struct groups *groups, struct labels labels);

/* One element that stands for the whole group, and was computed with this parameter. */
struct element group_result(const struct group *group, const struct element *parameter,
                            double value);

/* Fails if two elements have the same labels. `cure` ends the message. */
bool groups_check_distinct(struct evaluation *evaluation, const struct elements *elements,
                           const char *cure);

#endif
