/* What the endpoints that answer from history share. */
#ifndef FRESHET_API_RANGES_H
#define FRESHET_API_RANGES_H

#include "freshet/series/batch.h"
#include "freshet/signal/history.h"

/* Fails with ERROR_UNSUPPORTED once a reply would hold too many points. */
bool range_check_points(size_t point_count, struct error *error);

/* Fills an empty batch. */
void range_to_batch(struct history *history, struct batch *batch);

#endif
