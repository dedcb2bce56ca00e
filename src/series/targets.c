#include "targets.h"

#include "freshet/base/memory.h"

void targets_attach(struct targets *targets, struct series *series)
{
    const struct label address = {labels_get(series_labels(series), LABEL_JOB),
                                  labels_get(series_labels(series), LABEL_INSTANCE)};
    if (address.name.length == 0 && address.value.length == 0) {
        return;
    }
    struct table_entry *entry = table_find(&targets->table, label_hash(address));
    struct target *target = entry ? CONTAINER_OF(entry, struct target, entry) : NULL;
    if (!target) {
        target = memory_new(1, sizeof *target + address.value.length + 1);
        memcpy(target->instance, address.value.data, address.value.length);
        table_add(&targets->table, &target->entry, label_hash(address));
    }
    series->target = target;
    series->is_up = text_is(labels_get(series_labels(series), LABEL_NAME), "up");
    if (series->is_up) {
        ARRAY_PUSH(&target->ups, series);
    } else {
        target->member_count++;
    }
    if (targets->notice && (series->is_up || target->member_count == 1)) {
        targets->notice(targets->context, target);
    }
}

void targets_detach(struct targets *targets, struct series *series)
{
    struct target *target = series->target;
    if (!target) {
        return;
    }
    target->member_count -= !series->is_up;
    for (size_t i = 0; series->is_up && i < target->ups.count; i++) {
        if (target->ups.items[i] == series) {
            target->ups.items[i] = target->ups.items[--target->ups.count];
        }
    }
    if (target->member_count == 0 && target->ups.count == 0) {
        table_remove(&targets->table, &target->entry);
        wheel_cancel(&target->visit);
        ARRAY_FREE(&target->ups);
        free(target);
    }
}
