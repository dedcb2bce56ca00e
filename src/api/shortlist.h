/*
 * One page of a long list that is seen in no order: the first few rows after a key. Its memory
 * does not grow with the list, and a page stays in its place while rows come and go.
 */
#ifndef FRESHET_API_SHORTLIST_H
#define FRESHET_API_SHORTLIST_H

#include "freshet/series/labels.h"
#include "freshet/wire/json.h"

#define SHORTLIST_ROWS 50

struct row {
    struct arena arena; /* holds the key, and what else the row needs */
    const char *key;
    struct buffer json;    /* an object that is still open */
    struct signal *signal; /* this and the labels are those of a group */
    struct labels labels;
};

/* Ready for use once `after` is set. Keys are distinct, and ordered so that a2 precedes a10. */
struct shortlist {
    const char *after; /* "" for the first page */
    size_t total;      /* rows offered */
    size_t skipped;    /* of those, the ones on earlier pages */
    size_t count;
    struct row rows[SHORTLIST_ROWS];
};

/* A row to fill in before the next call, or NULL if the key is not on this page. */
struct row *shortlist_offer(struct shortlist *list, const char *key);

/* Closes the rows, and writes the page as a member of the open object. */
void shortlist_write(const struct shortlist *list, struct json *json, const char *key);
void shortlist_free(struct shortlist *list);

#endif
