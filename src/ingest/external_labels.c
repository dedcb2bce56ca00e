#include "freshet/ingest/external_labels.h"

static bool is_external(const struct external_labels *externals, struct label label)
{
    ARRAY_EACH(pair, &externals->pairs) {
        if (text_equal(pair->name, label.name) && text_equal(pair->value, label.value)) {
            return true;
        }
    }
    return false;
}

void external_labels_add(struct external_labels *externals, struct label label)
{
    if (!is_external(externals, label)) {
        struct arena *arena = &externals->arena;
        ARENA_PUSH(arena, &externals->pairs,
                   (struct label){arena_copy(arena, label.name), arena_copy(arena, label.value)});
    }
}

void external_labels_free(struct external_labels *externals)
{
    arena_free(&externals->arena);
    *externals = (struct external_labels){0};
}

void external_labels_strip(const struct external_labels *externals, struct batch *batch)
{
    if (externals->pairs.count == 0) {
        return;
    }
    struct buffer kept = {0};
    ARRAY_EACH(series, &batch->series) {
        buffer_clear(&kept);
        LABELS_EACH(label, series->labels) {
            if (!is_external(externals, label)) {
                labels_pack(&kept, label);
            }
        }
        if (kept.length < series->labels.packed.length) {
            series->labels = labels_copy(&batch->arena, (struct labels){buffer_text(&kept)});
        }
    }
    buffer_free(&kept);
}
