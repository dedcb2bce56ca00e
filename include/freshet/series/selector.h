/* Label matchers and the selectors made of them, with the semantics of Prometheus 3. */
#ifndef FRESHET_SERIES_SELECTOR_H
#define FRESHET_SERIES_SELECTOR_H

#include "freshet/series/labels.h"

/* The values are those of the remote read protocol. */
enum matcher_type {
    MATCH_EQUAL,
    MATCH_NOT_EQUAL,
    MATCH_REGEX,
    MATCH_NOT_REGEX,
};

struct matcher {
    enum matcher_type type;
    struct text name;
    struct text value;
    struct regex *regex; /* NULL in a matcher that is only sent, and never tested here */
};

struct selector ARRAY(struct matcher);

/* Borrows both texts, and compiles the value if it is a pattern. */
bool matcher_init(struct matcher *matcher, enum matcher_type type, struct text name,
                  struct text value, struct error *error);
void matcher_release(struct matcher *matcher);

/* Both fail only when a pattern needs more work than is allowed: that is not "no match". */
bool matcher_test(const struct matcher *matcher, struct text value, bool *matches,
                  struct error *error);
bool selector_test(const struct selector *selector, struct labels labels, bool *matches,
                   struct error *error);

/* For lists and hints, never for answers: a pattern that needs too much work does not match. */
bool matcher_surely_matches(const struct matcher *matcher, struct text value);
bool selector_surely_matches(const struct selector *selector, struct labels labels);

/* The matchers of both, in a new array. What they point to is shared. */
struct selector selector_join(struct arena *arena, const struct selector *first,
                              const struct selector *second);

/* The value that the selector demands of a label with "=", or NULL. */
const struct text *selector_required(const struct selector *selector, struct text name);

/* Orders the matchers by name, type and value. */
void selector_sort(struct selector *selector);

/* For the upstream: {__name__="x",a="b"}, which Prometheus 2 also reads if the names are plain. */
void selector_write(struct buffer *out, const struct selector *selector);

/* For people: x{a="b"} where PromQL allows that. Different selectors never read the same. */
const char *selector_describe(struct arena *arena, const struct selector *selector);

#endif
