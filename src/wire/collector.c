#include "collector.h"

#include <inttypes.h>

/* Some 30,000 years: as far as time_from_seconds() goes, and far from any overflow. */
#define FURTHEST_TIME ((millis)1000000000000000)

static bool is_ascii(struct text text)
{
    uint64_t seen = 0;
    size_t done = 0;
    for (uint64_t word; text.length - done >= sizeof word; done += sizeof word) {
        memcpy(&word, text.data + done, sizeof word);
        seen |= word;
    }
    for (; done < text.length; done++) {
        seen |= (uint8_t)text.data[done];
    }
    return (seen & UINT64_C(0x8080808080808080)) == 0;
}

static bool check_encoding(struct labels labels, struct error *error)
{
    LABELS_EACH(label, labels) {
        if (!text_is_utf8(label.name)) {
            return FAIL(error, ERROR_INVALID, "the name of a label is not UTF-8");
        }
        if (!text_is_utf8(label.value)) {
            return FAIL(error, ERROR_INVALID, "a value of the label \"%.*s\" is not UTF-8",
                        TEXT_FORMAT(label.name));
        }
    }
    return true;
}

bool collector_take_labels(struct collector *collector, struct labels *labels, struct error *error)
{
    size_t count = collector->pairs.count;
    collector->pairs.count = 0;
    return labels_build(&collector->batch->arena, collector->pairs.items, count, labels, error) &&
           (is_ascii(labels->packed) || check_encoding(*labels, error));
}

bool collector_check_size(const struct collector *collector, struct error *error)
{
    return collector->added_samples + collector->samples.count <= collector->max_samples ||
           FAIL(error, ERROR_TOO_LARGE, "there are more than %zu samples, which is the limit",
                collector->max_samples);
}

/* Chunks may overlap, so which samples are the newest is only known once they are in order. */
static void add_newest(struct collector *collector, struct labels labels)
{
    struct batch ordered = {0};
    batch_add(&ordered, labels, collector->samples.items, collector->samples.count);
    struct samples all = ordered.series.items[0].samples;
    size_t count = all.count < collector->keep_last ? all.count : collector->keep_last;
    batch_add(collector->batch, labels, all.items + all.count - count, count);
    collector->added_samples += count;
    batch_free(&ordered);
}

bool collector_end_series(struct collector *collector, struct labels labels, struct error *error)
{
    struct sample_list *samples = &collector->samples;
    ARRAY_EACH(sample, samples) {
        if (sample->time < -FURTHEST_TIME || sample->time > FURTHEST_TIME) {
            return FAIL(error, ERROR_INVALID,
                        "a sample has the time %" PRId64 ", too large to be in milliseconds",
                        sample->time);
        }
    }
    if (!collector_check_size(collector, error)) {
        return false;
    }
    if (collector->keep_last > 0 && samples->count > collector->keep_last) {
        add_newest(collector, labels);
    } else {
        batch_add(collector->batch, labels, samples->items, samples->count);
        collector->added_samples += samples->count;
    }
    collector->histogram_series += collector->has_histograms && samples->count == 0;
    collector->has_histograms = false;
    samples->count = 0;
    return true;
}

bool collector_finish(struct collector *collector, bool is_sound)
{
    ARRAY_FREE(&collector->pairs);
    ARRAY_FREE(&collector->samples);
    if (!is_sound) {
        batch_free(collector->batch);
    }
    return is_sound;
}
