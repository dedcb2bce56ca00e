#include "freshet/series/selector.h"

#include "freshet/series/regex.h"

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
