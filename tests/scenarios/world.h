/* Pods and the Prometheus that scrapes them, on a virtual clock. */
#ifndef FRESHET_TESTS_WORLD_H
#define FRESHET_TESTS_WORLD_H

#include "freshet/series/labels.h"
#include "freshet/series/sample.h"

/* One series of a pod: what it exposes, and what the upstream has stored of it. */
struct metric {
    struct labels labels;
    double value; /* at `set_at` */
    double slope; /* for each second since */
    millis set_at;
    bool is_exposed;
    bool is_open; /* the upstream will write a marker when it ends */
    struct ARRAY(struct sample) stored;
};

enum pod_state {
    POD_ANSWERING,
    POD_FAILING,
    POD_LEAVING, /* out of discovery, with its markers still to be written */
    POD_GONE,
};

struct pod {
    struct text name;
    enum pod_state state;
    bool has_up;
    bool has_markers;
    millis interval;
    millis next_scrape;
    struct ARRAY(struct metric *) metrics; /* the first is `up` */
};

struct world {
    struct arena arena;
    millis now;
    bool is_stopped; /* the upstream neither scrapes nor answers */
    bool is_cut_off; /* it scrapes, but cannot be reached */
    struct ARRAY(struct pod *) pods;
};

#define WORLD_START ((millis)1800000000 * SECOND)

/* Finds a pod, or adds one whose scrapes are staggered against those of the others. */
struct pod *world_pod(struct world *world, struct text name, millis interval);

/* Finds or adds a series, written as a selector. It gets `job`, `instance` and `pod` labels. */
struct metric *world_metric(struct world *world, struct pod *pod, const char *selector);

/* Exposes a value that grows by `slope` each second. */
void world_expose(const struct world *world, struct metric *metric, double value, double slope);
double metric_value(const struct metric *metric, millis time);

void world_advance(struct world *world, millis duration);

/* Kills the upstream, which then no longer knows which series to end. */
void world_stop(struct world *world, bool loses_data);

#endif
