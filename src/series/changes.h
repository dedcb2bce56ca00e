/* A short log of how far back each change to the store reached. */
#ifndef FRESHET_SERIES_CHANGES_H
#define FRESHET_SERIES_CHANGES_H

#include "freshet/base/time.h"

#define CHANGES_KEPT 128

/* A zeroed log is empty. Both members of its entries rise from first to last. */
struct changes {
    uint64_t version;
    size_t count;
    struct change {
        uint64_t version;
        millis time;
    } entries[CHANGES_KEPT];
};

void changes_add(struct changes *changes, millis time);

/* No later than the earliest time that changed after `version`; TIME_MAX if none did. */
millis changes_since(const struct changes *changes, uint64_t version);

#endif
