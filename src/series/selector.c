#include "freshet/series/selector.h"

#include "freshet/base/memory.h"
#include "freshet/series/regex.h"

#include <strings.h>

bool matcher_init(struct matcher *matcher, enum matcher_type type, struct text name,
                  struct text value, struct error *error)
{
    *matcher = (struct matcher){.type = type, .name = name, .value = value};
    if (type == MATCH_EQUAL || type == MATCH_NOT_EQUAL) {
        return true;
    }
    matcher->regex = regex_new(value, error);
    return matcher->regex != NULL;
}

void matcher_release(struct matcher *matcher)
{
    regex_free(matcher->regex);
    matcher->regex = NULL;
}

bool matcher_test(const struct matcher *matcher, struct text value, bool *matches,
                  struct error *error)
{
    bool is_hit;
    if (matcher->type == MATCH_EQUAL || matcher->type == MATCH_NOT_EQUAL) {
        is_hit = text_equal(value, matcher->value);
    } else if (!regex_match(matcher->regex, value, &is_hit, error)) {
        return false;
    }
    *matches = is_hit == (matcher->type == MATCH_EQUAL || matcher->type == MATCH_REGEX);
    return true;
}

bool selector_test(const struct selector *selector, struct labels labels, bool *matches,
                   struct error *error)
{
    *matches = true;
    for (size_t i = 0; i < selector->count && *matches; i++) {
        const struct matcher *matcher = &selector->items[i];
        if (!matcher_test(matcher, labels_get(labels, matcher->name), matches, error)) {
            return false;
        }
    }
    return true;
}

bool matcher_surely_matches(const struct matcher *matcher, struct text value)
{
    bool matches;
    struct error ignored;
    return matcher_test(matcher, value, &matches, &ignored) && matches;
}

bool selector_surely_matches(const struct selector *selector, struct labels labels)
{
    bool matches;
    struct error ignored;
    return selector_test(selector, labels, &matches, &ignored) && matches;
}

struct selector selector_join(struct arena *arena, const struct selector *first,
                              const struct selector *second)
{
    size_t count = first->count + second->count;
    struct matcher *items = arena_alloc(arena, count, sizeof *items);
    for (size_t i = 0; i < count; i++) {
        items[i] = i < first->count ? first->items[i] : second->items[i - first->count];
    }
    return (struct selector){items, count, count};
}

const struct text *selector_required(const struct selector *selector, struct text name)
{
    ARRAY_EACH(matcher, selector) {
        if (matcher->type == MATCH_EQUAL && text_equal(matcher->name, name)) {
            return &matcher->value;
        }
    }
    return NULL;
}

void selector_write(struct buffer *out, const struct selector *selector)
{
    static const char *const operators[] = {
        [MATCH_EQUAL] = "=",
        [MATCH_NOT_EQUAL] = "!=",
        [MATCH_REGEX] = "=~",
        [MATCH_NOT_REGEX] = "!~",
    };
    buffer_add_byte(out, '{');
    ARRAY_EACH(matcher, selector) {
        buffer_add_string(out, matcher == selector->items ? "" : ",");
        if (labels_is_plain_name(matcher->name)) {
            buffer_add(out, matcher->name);
        } else {
            buffer_add_quoted(out, matcher->name);
        }
        buffer_add_string(out, operators[matcher->type]);
        buffer_add_quoted(out, matcher->value);
    }
    buffer_add_byte(out, '}');
}

/* Prometheus reads its other keywords as metric names where an expression starts. */
static bool is_reserved(struct text name)
{
    static const char *const words[] = {"atan2",    "bool", "group_left", "group_right",
                                        "ignoring", "inf",  "nan",        "on"};
    for (size_t i = 0; i < COUNT_OF(words); i++) {
        if (name.length == strlen(words[i]) && strncasecmp(name.data, words[i], name.length) == 0) {
            return true;
        }
    }
    return false;
}

const char *selector_describe(struct arena *arena, const struct selector *selector)
{
    struct selector rest = {0};
    ARRAY_EACH(matcher, selector) {
        if (!text_equal(matcher->name, LABEL_NAME)) {
            ARENA_PUSH(arena, &rest, *matcher);
        }
    }
    const struct text *name = selector_required(selector, LABEL_NAME);
    struct buffer out = {0};
    if (name && rest.count + 1 == selector->count && labels_is_plain_metric_name(*name) &&
        !is_reserved(*name)) {
        buffer_add(&out, *name);
        if (rest.count > 0) {
            selector_write(&out, &rest);
        }
    } else {
        selector_write(&out, selector);
    }
    return arena_take(arena, &out).data;
}

static int compare_matchers(const void *a, const void *b)
{
    const struct matcher *left = a;
    const struct matcher *right = b;
    int order = text_compare(left->name, right->name);
    order = order ? order : (int)left->type - (int)right->type;
    return order ? order : text_compare(left->value, right->value);
}

void selector_sort(struct selector *selector)
{
    ARRAY_SORT(selector, compare_matchers);
}
