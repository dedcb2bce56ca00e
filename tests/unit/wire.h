/* What the tests of the wire formats share. */
#ifndef FRESHET_TESTS_WIRE_H
#define FRESHET_TESTS_WIRE_H

#include "freshet/base/memory.h"
#include "freshet/base/number.h"
#include "freshet/series/batch.h"

#include "unit.h"

/* LABELS(&arena, "name", "value", ...) */
#define LABELS(arena, ...) labels_from(arena, (const char *[]){__VA_ARGS__, NULL})

static inline struct labels labels_from(struct arena *arena, const char *const *strings)
{
    struct labels labels = {0};
    for (; strings[0]; strings += 2) {
        labels = labels_set(arena, labels, text_of(strings[0]), text_of(strings[1]));
    }
    return labels;
}

/* Both free what they check. */
static inline void assert_output(struct buffer *out, const char *expected)
{
    assert_string_equal(buffer_text(out).data, expected);
    buffer_free(out);
}

/* `expected` has the form: name{a="b"} 1@1000 marker@2000; other 2@1000; */
static inline void assert_batch(struct batch *batch, const char *expected)
{
    struct buffer out = {0};
    ARRAY_EACH(series, &batch->series) {
        buffer_add_string(&out, out.length ? " " : "");
        labels_write(&out, series->labels);
        ARRAY_EACH(sample, &series->samples) {
            if (sample_is_marker(*sample)) {
                buffer_add_string(&out, " marker@");
            } else {
                buffer_printf(&out, " %g@", sample->value);
            }
            number_write_integer(&out, sample->time);
        }
        buffer_add_byte(&out, ';');
    }
    assert_output(&out, expected);
    batch_free(batch);
}

static inline void assert_error(const struct error *error, enum error_kind kind, const char *part)
{
    if (error->kind != kind || !strstr(error->message, part)) {
        fail_msg("wanted kind %d with \"%s\", got %d: %s", kind, part, error->kind, error->message);
    }
}

#endif
