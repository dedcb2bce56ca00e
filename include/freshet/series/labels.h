/*
 * Label sets, packed into one run of bytes: sorted by name, without empty values, each name and
 * value preceded by its length. Equal sets have equal bytes, so comparing and hashing are cheap.
 */
#ifndef FRESHET_SERIES_LABELS_H
#define FRESHET_SERIES_LABELS_H

#include "freshet/base/array.h"
#include "freshet/base/buffer.h"
#include "freshet/base/error.h"

#define LABEL_NAME TEXT("__name__")
#define LABEL_JOB TEXT("job")
#define LABEL_INSTANCE TEXT("instance")

struct label {
    struct text name;
    struct text value;
};

/* Borrowed and immutable. A zeroed one is the empty set. */
struct labels {
    struct text packed;
};

/* Sorts `pairs` in place and drops empty values. Fails on an empty or repeated name. */
bool labels_build(struct arena *arena, struct label *pairs, size_t count, struct labels *labels,
                  struct error *error);

/* Appends one label to a set being packed. The caller keeps the names sorted and distinct. */
void labels_pack(struct buffer *packed, struct label label);

/* Takes the first label off `rest`; false when none is left. */
bool labels_next(struct labels *rest, struct label *label);

/* Declares `label`, which is each label of the set in turn. */
/* NOLINTBEGIN(bugprone-macro-parentheses): a declared name cannot be bracketed. */
#define LABELS_EACH(each, set)                                                                     \
    for (struct labels each##_rest = (set), *each##_once = &each##_rest; each##_once;              \
         each##_once = NULL)                                                                       \
        for (struct label each; labels_next(&each##_rest, &each);)
/* NOLINTEND(bugprone-macro-parentheses) */

/* The empty text when there is no such label. */
struct text labels_get(struct labels labels, struct text name);

static inline bool labels_equal(struct labels a, struct labels b)
{
    return text_equal(a.packed, b.packed);
}

static inline uint64_t labels_hash(struct labels labels)
{
    return text_hash(labels.packed, 0);
}

static inline uint64_t label_hash(struct label label)
{
    return text_hash(label.value, text_hash(label.name, 0));
}

/* Prometheus's order: label by label, names before values. */
int labels_compare(struct labels a, struct labels b);

/* These put their result in the arena. Setting an empty value removes the label. */
struct labels labels_copy(struct arena *arena, struct labels labels);
struct labels labels_keep(struct arena *arena, struct labels labels, const struct texts *names);
struct labels labels_drop(struct arena *arena, struct labels labels, const struct texts *names);
struct labels labels_set(struct arena *arena, struct labels labels, struct text name,
                         struct text value);

/* Whether PromQL and the text exposition format can spell the name without quotes. */
bool labels_is_plain_name(struct text name);
bool labels_is_plain_metric_name(struct text name);

/* For people: name{a="b", c="d"}. */
void labels_write(struct buffer *out, struct labels labels);
const char *labels_describe(struct arena *arena, struct labels labels);

#endif
