/* Gathers one series at a time for a batch, and checks what every source must be checked for. */
#ifndef FRESHET_WIRE_COLLECTOR_H
#define FRESHET_WIRE_COLLECTOR_H

#include "freshet/series/batch.h"

#include "xor.h"

struct label_list ARRAY(struct label);

struct collector {
    struct batch *batch;
    size_t max_samples; /* in the batch and the series in hand together */
    size_t keep_last;   /* 0 keeps all */

    /* The series in hand, which the decoder fills. Both arrays are on the heap. */
    struct label_list pairs;
    struct sample_list samples;
    bool has_histograms;

    size_t added_samples;
    size_t histogram_series;
};

/* Turns `pairs` into a label set in the batch's arena, and empties it. */
bool collector_take_labels(struct collector *collector, struct labels *labels, struct error *error);

/* Fails once there are too many samples. */
bool collector_check_size(const struct collector *collector, struct error *error);

/* Moves the samples in hand to the batch. */
bool collector_end_series(struct collector *collector, struct labels labels, struct error *error);

/* Frees the collector, and after a failure empties the batch. Returns `is_sound`. */
bool collector_finish(struct collector *collector, bool is_sound);

#endif
