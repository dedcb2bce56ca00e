#include "ranges.h"

#include "freshet/net/stats.h"

#define MOST_POINTS 2000000

bool range_check_points(size_t point_count, struct error *error)
{
    if (point_count <= MOST_POINTS) {
        return true;
    }
    stats_count(STAT_LIMIT_RANGE_POINTS);
    return FAIL(error, ERROR_UNSUPPORTED,
                "the reply would have more than %d points; select fewer groups, a shorter range "
                "or a longer step",
                MOST_POINTS);
}

void range_to_batch(struct history *history, struct batch *batch)
{
    const struct promql_matrix matrix = history_matrix(history, &batch->arena);
    ARRAY_EACH(series, &matrix.series) {
        ARRAY_PUSH(&batch->series, (struct batch_series){series->labels, series->samples});
    }
}
