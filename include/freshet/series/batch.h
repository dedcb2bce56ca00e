/* Series in transit: the one type that every source decodes to and the store takes in. */
#ifndef FRESHET_SERIES_BATCH_H
#define FRESHET_SERIES_BATCH_H

#include "freshet/series/labels.h"
#include "freshet/series/sample.h"

struct batch_series {
    struct labels labels;
    struct samples samples;
};

/* Owns all that it points to. A zeroed batch is empty. One label set may occur more than once. */
struct batch {
    struct arena arena;
    struct ARRAY(struct batch_series) series;
};

/*
 * Adds a series whose labels are already in the batch's arena. Copies the samples, ordering them
 * by time and keeping one for each time. A series without samples is not added.
 */
void batch_add(struct batch *batch, struct labels labels, const struct sample *samples,
               size_t count);
void batch_free(struct batch *batch);

#endif
