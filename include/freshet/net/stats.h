/* The values of freshet's own metrics, one set for the process. Only the loop touches them. */
#ifndef FRESHET_NET_STATS_H
#define FRESHET_NET_STATS_H

#include "freshet/base/buffer.h"
#include "freshet/net/stats_table.h"

#define STATS_SKIP(...)
#define STATS_ID(id, value) STAT_##id,
#define STATS_HISTOGRAM_ID(id, value) HISTOGRAM_##id,

enum stat_id {
    STATS_TABLE(STATS_SKIP, STATS_ID) STAT_COUNT
};

enum histogram_id {
    HISTOGRAMS_TABLE(STATS_SKIP, STATS_HISTOGRAM_ID) HISTOGRAM_COUNT
};

void stats_count(enum stat_id id); /* adds 1 */
void stats_add(enum stat_id id, double amount);
void stats_set(enum stat_id id, double value);
double stats_get(enum stat_id id);
void stats_observe(enum histogram_id id, double value);

/* Appends them all in the text exposition format. */
void stats_write(struct buffer *out);

#endif
