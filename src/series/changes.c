#include "changes.h"

void changes_add(struct changes *changes, millis time)
{
    /* Whole seconds keep the log short. A change hides earlier ones that reached less far. */
    time = time_floor(time, SECOND);
    while (changes->count > 0 && changes->entries[changes->count - 1].time >= time) {
        changes->count--;
    }
    if (changes->count == CHANGES_KEPT) {
        changes->entries[1].time = changes->entries[0].time;
        memmove(changes->entries, changes->entries + 1, --changes->count * sizeof(struct change));
    }
    changes->entries[changes->count++] = (struct change){++changes->version, time};
}

millis changes_since(const struct changes *changes, uint64_t version)
{
    millis earliest = TIME_MAX;
    for (size_t i = changes->count; i-- > 0 && changes->entries[i].version > version;) {
        earliest = changes->entries[i].time;
    }
    return earliest;
}
