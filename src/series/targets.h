/* The targets of a store's series. Each lives for as long as it has a series. */
#ifndef FRESHET_SERIES_TARGETS_H
#define FRESHET_SERIES_TARGETS_H

#include "freshet/series/series.h"

struct targets {
    struct table table;
    void (*notice)(void *context, struct target *target);
    void *context;
};

void targets_attach(struct targets *targets, struct series *series);
void targets_detach(struct targets *targets, struct series *series);

#endif
