/* The feeds of a store, indexed so that a new series finds its own without testing them all. */
#ifndef FRESHET_SERIES_ROUTER_H
#define FRESHET_SERIES_ROUTER_H

#include "freshet/series/store.h"

/* A zeroed router is empty. */
struct router {
    struct feeds feeds;
    struct table by_text;
    struct table by_label; /* each under one label that it demands, or under NO_LABEL */
    struct feeds matches;
};

void router_free(struct router *router);

/* Finds or makes the feed of a selector. */
struct feed *router_feed(struct router *router, const struct selector *selector);
struct feed *router_find(const struct router *router, const char *text);

/* The result lasts until the next call. A feed that cannot tell is marked as having dropped one. */
const struct feeds *router_match(struct router *router, struct labels labels, millis now);

#endif
