#include "groups.h"

static struct labels key_of(const struct groups *groups, struct labels labels)
{
    const struct grouping *grouping = groups->grouping;
    struct arena *arena = groups->evaluation->arena;
    if (!grouping->is_without) {
        return grouping->names.count ? labels_keep(arena, labels, &grouping->names)
                                     : (struct labels){0};
    }
    if (grouping->names.count > 0) {
        labels = labels_drop(arena, labels, &grouping->names);
    }
    return grouping->keeps_name ? labels : without_name(groups->evaluation, labels);
}

static struct group *find(const struct groups *groups, struct labels key, uint64_t hash)
{
    TABLE_EACH_MATCH(group, struct group, entry, &groups->table, hash) {
        if (labels_equal(group->key, key)) {
            return group;
        }
    }
    return NULL;
}

struct groups groups_of(struct evaluation *evaluation, const struct elements *elements,
                        const struct grouping *grouping)
{
    struct groups groups = {.evaluation = evaluation, .grouping = grouping};
    ARRAY_EACH(element, elements) {
        struct labels key = key_of(&groups, element->labels);
        uint64_t hash = labels_hash(key);
        struct group *group = find(&groups, key, hash);
        if (!group) {
            group = arena_alloc(evaluation->arena, 1, sizeof *group);
            *group = (struct group){.key = key, .evidence = NO_EVIDENCE};
            table_add(&groups.table, &group->entry, hash);
            ARENA_PUSH(evaluation->arena, &groups.list, group);
            evaluation->bytes_handled += sizeof *group + key.packed.length;
        }
        ARENA_PUSH(evaluation->arena, &group->members, element);
        evidence_add(&group->evidence, &element->evidence);
        group->drops_name |= element->drops_name;
    }
    return groups;
}

void groups_free(struct groups *groups)
{
    table_free(&groups->table, NULL);
}

struct group *groups_find(const struct groups *groups, struct labels labels)
{
    struct labels key = key_of(groups, labels);
    return find(groups, key, labels_hash(key));
}

struct element group_result(const struct group *group, const struct element *parameter,
                            double value)
{
    struct element result = {group->key, value, group->evidence, group->drops_name};
    evidence_add(&result.evidence, &parameter->evidence);
    return result;
}

bool groups_check_distinct(struct evaluation *evaluation, const struct elements *elements,
                           const char *cure)
{
    static const struct grouping all_labels = {.is_without = true, .keeps_name = true};
    if (elements->count < 2) {
        return true;
    }
    struct groups groups = groups_of(evaluation, elements, &all_labels);
    bool is_distinct = true;
    for (size_t i = 0; i < groups.list.count && is_distinct; i++) {
        const struct group *group = groups.list.items[i];
        is_distinct =
            group->members.count == 1 || FAIL(evaluation->error, ERROR_UNSUPPORTED,
                                              "several series would have the same labels, %s; %s",
                                              labels_describe(evaluation->arena, group->key), cure);
    }
    groups_free(&groups);
    return is_distinct;
}
