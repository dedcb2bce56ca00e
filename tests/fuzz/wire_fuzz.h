/* What the fuzz targets of the wire formats share. */
#ifndef FRESHET_TESTS_WIRE_FUZZ_H
#define FRESHET_TESTS_WIRE_FUZZ_H

#include "freshet/series/batch.h"

#define FUZZ_MAX_SIZE ((size_t)1 << 20)

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static inline void fuzz_require(bool condition)
{
    if (!condition) {
        abort();
    }
}

/* Checks what every decoder promises of its batch, and frees it. */
static inline void fuzz_check_batch(struct batch *batch, bool is_decoded)
{
    fuzz_require(is_decoded || batch->series.count == 0);
    ARRAY_EACH(series, &batch->series) {
        struct text before = {0};
        LABELS_EACH(label, series->labels) {
            fuzz_require(text_is_utf8(label.name) && text_is_utf8(label.value));
            fuzz_require(text_compare(before, label.name) < 0);
            before = label.name;
        }
        fuzz_require(series->samples.count > 0);
        millis last = TIME_MIN;
        ARRAY_EACH(sample, &series->samples) {
            fuzz_require(sample->time > last && sample->time < TIME_MAX);
            last = sample->time;
        }
    }
    batch_free(batch);
}

#endif
