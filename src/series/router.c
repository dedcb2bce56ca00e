#include "router.h"

#include "freshet/base/memory.h"

#define NO_LABEL 0

void router_free(struct router *router)
{
    table_free(&router->by_text, NULL);
    table_free(&router->by_label, NULL);
    ARRAY_EACH(feed, &router->feeds) {
        ARRAY_FREE(&(*feed)->subscribers);
        free((*feed)->text);
        free(*feed);
    }
    ARRAY_FREE(&router->feeds);
    ARRAY_FREE(&router->matches);
}

static char *spell(const struct selector *selector)
{
    struct arena arena = {0};
    struct selector sorted = selector_join(&arena, selector, &(struct selector){0});
    selector_sort(&sorted);
    struct buffer text = {0};
    buffer_add_string(&text, selector_describe(&arena, &sorted));
    arena_free(&arena);
    return text.data;
}

/* Of the labels that a selector demands, the one that the fewest feeds are filed under. */
static uint64_t rarest_label(const struct router *router, const struct selector *selector)
{
    uint64_t rarest = NO_LABEL;
    size_t fewest = 16; /* no need to count further */
    ARRAY_EACH(matcher, selector) {
        if (matcher->type != MATCH_EQUAL || matcher->value.length == 0) {
            continue;
        }
        uint64_t hash = label_hash((struct label){matcher->name, matcher->value});
        size_t count = 0;
        for (struct table_entry *entry = table_find(&router->by_label, hash);
             entry && count < fewest; entry = table_find_next(entry)) {
            count++;
        }
        if (rarest == NO_LABEL || count < fewest) {
            rarest = hash;
            fewest = count;
        }
    }
    return rarest;
}

struct feed *router_find(const struct router *router, const char *text)
{
    TABLE_EACH_MATCH(feed, struct feed, by_text, &router->by_text, text_hash(text_of(text), 0)) {
        if (strcmp(feed->text, text) == 0) {
            return feed;
        }
    }
    return NULL;
}

struct feed *router_feed(struct router *router, const struct selector *selector)
{
    char *text = spell(selector);
    struct feed *feed = router_find(router, text);
    if (feed) {
        free(text);
        return feed;
    }
    feed = memory_new(1, sizeof *feed);
    feed->selector = selector;
    feed->text = text;
    feed->read_at = TIME_MIN;
    feed->dropped_at = TIME_MIN;
    feed->left_out_at = TIME_MIN;
    table_add(&router->by_text, &feed->by_text, text_hash(text_of(text), 0));
    table_add(&router->by_label, &feed->by_label, rarest_label(router, selector));
    ARRAY_PUSH(&router->feeds, feed);
    return feed;
}

static void test_feeds(struct router *router, uint64_t hash, struct labels labels, millis now)
{
    TABLE_EACH_MATCH(feed, struct feed, by_label, &router->by_label, hash) {
        bool matches;
        if (!selector_test(feed->selector, labels, &matches, &feed->failure)) {
            feed->dropped_at = now;
        } else if (matches) {
            ARRAY_PUSH(&router->matches, feed);
        }
    }
}

const struct feeds *router_match(struct router *router, struct labels labels, millis now)
{
    router->matches.count = 0;
    test_feeds(router, NO_LABEL, labels, now);
    LABELS_EACH(label, labels) {
        test_feeds(router, label_hash(label), labels, now);
    }
    return &router->matches;
}
