/*
 * Prometheus adds its external labels to what it sends by remote read and write, though queries do
 * not show them. Stripping them keeps a series the same one across protocols and replicas.
 */
#ifndef FRESHET_INGEST_EXTERNAL_LABELS_H
#define FRESHET_INGEST_EXTERNAL_LABELS_H

#include "freshet/series/batch.h"

/* A zeroed set is empty. It gathers all that a URL has shown, since replicas may share one. */
struct external_labels {
    struct arena arena;
    struct ARRAY(struct label) pairs;
    bool
        is_ambiguous; /* some series have such a label of their own, and only a query tells which */
};

void external_labels_add(struct external_labels *externals, struct label label);
void external_labels_free(struct external_labels *externals);

/* Safe on any thread. */
void external_labels_strip(const struct external_labels *externals, struct batch *batch);

#endif
