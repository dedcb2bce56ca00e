/* The selectors that a fetch is asked to read. */
#include "freshet/ingest/fetch.h"
#include "freshet/series/regex.h"

struct matcher fetch_any_of(struct arena *arena, struct text name, struct texts *values)
{
    texts_sort_distinct(values);
    struct buffer pattern = {0};
    ARRAY_EACH(value, values) {
        buffer_add_string(&pattern, value == values->items ? "" : "|");
        regex_write_literal(&pattern, *value);
    }
    return (struct matcher){MATCH_REGEX, name, arena_take(arena, &pattern), NULL};
}

struct selector fetch_narrow(struct arena *arena, struct selector selector, struct matcher matcher)
{
    return selector_join(arena, &selector, &(struct selector){&matcher, 1, 1});
}
