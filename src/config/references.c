/* What signals refer to: raw series where those are wanted, signals where those are, no cycle. */
#include "checks.h"
#include "names.h"

/* These bound the stack and the work that one answer can take. */
#define MAX_CHAIN 32
#define MAX_READS 10000
/* Each such selector is tested against every signal's name. */
#define MAX_NAME_PATTERNS 1000

struct vertex {
    struct signal_settings signal;
    struct place place;
    struct ARRAY(struct vertex *) sources;
    const struct vertex *reader; /* the one that the walk came from */
    bool is_open;
    size_t chain; /* the signals in the longest chain that starts here; 0 until it is sorted */
    size_t reads; /* of signals, directly or not, for one answer */
};

struct graph {
    struct loader *loader;
    struct settings *settings;
    struct ARRAY(struct vertex) vertices;
    struct table names;
    size_t name_patterns;
};

static bool index_names(struct graph *graph)
{
    struct loader *loader = graph->loader;
    ARRAY_EACH(vertex, &graph->vertices) {
        const struct vertex *earlier = names_get(&graph->names, vertex->signal.name);
        if (earlier) {
            return REJECT_KEY(loader, vertex->place, "name",
                              "the signal on line %zu has this name too; rename one",
                              earlier->place.line);
        }
        names_put(&loader->scratch, &graph->names, vertex->signal.name, vertex);
    }
    return true;
}

static bool reject_feedback(struct loader *loader, struct place place, const struct vertex *source)
{
    return REJECT(loader, place,
                  "selects the signal `%s`, which would be fed back once Prometheus scrapes "
                  "freshet; name the signal differently from the raw metric, or use `expr` to "
                  "build on a signal",
                  source->signal.name.data);
}

static bool check_name_pattern(struct graph *graph, struct place place,
                               const struct selector *selector)
{
    struct loader *loader = graph->loader;
    struct selector on_name = {0};
    bool has_pattern = false;
    ARRAY_EACH(matcher, selector) {
        if (text_equal(matcher->name, LABEL_NAME)) {
            ARENA_PUSH(&loader->scratch, &on_name, *matcher);
            has_pattern |= matcher->type == MATCH_REGEX;
        }
    }
    if (!has_pattern) {
        return true;
    }
    if (++graph->name_patterns > MAX_NAME_PATTERNS) {
        return REJECT(loader, place, "more than %d selectors use __name__=~; name the metric",
                      MAX_NAME_PATTERNS);
    }
    ARRAY_EACH(vertex, &graph->vertices) {
        bool matches = true;
        ARRAY_EACH(matcher, &on_name) {
            struct error error;
            if (matches && !matcher_test(matcher, vertex->signal.name, &matches, &error)) {
                return REJECT(loader, place, "%s", error.message);
            }
        }
        if (matches) {
            return reject_feedback(loader, place, vertex);
        }
    }
    return true;
}

static bool check_raw(struct graph *graph, struct place map, const char *key,
                      const struct promql_query *query)
{
    if (!query) {
        return true;
    }
    struct place place = place_of_key(graph->loader, map, key);
    const struct selector *selector = promql_as_input(query)->selector;
    const struct text *name = selector_required(selector, LABEL_NAME);
    if (!name) {
        return check_name_pattern(graph, place, selector);
    }
    const struct vertex *source = names_get(&graph->names, *name);
    return !source || reject_feedback(graph->loader, place, source);
}

static bool check_input(struct graph *graph, const struct vertex *vertex)
{
    const struct signal_settings *signal = &vertex->signal;
    struct place place = vertex->place;
    return check_raw(graph, place, "input", signal->input) &&
           check_raw(graph, place, "weight", signal->weight) &&
           check_raw(graph, place, "subtract", signal->subtract) &&
           check_raw(graph, place, "ready", signal->ready) &&
           check_raw(graph, place_of_key(graph->loader, place, "replicas"), "current",
                     signal->replicas.current);
}

/* NULL, with the error set, unless there is such a signal. */
static struct vertex *add_source(struct graph *graph, struct vertex *vertex, struct place place,
                                 struct text name)
{
    struct loader *loader = graph->loader;
    struct vertex *source = names_get(&graph->names, name);
    if (source) {
        ARENA_PUSH(&loader->scratch, &vertex->sources, source);
        return source;
    }
    struct suggestion suggestion = {.word = name};
    ARRAY_EACH(other, &graph->vertices) {
        if (other != vertex) {
            suggestion_consider(&suggestion, other->signal.name);
        }
    }
    const char *cure =
        suggestion.best.length > 0
            ? arena_printf(&loader->scratch, "did you mean `%s`?", suggestion.best.data)
            : "raw series cannot be used here, so declare a signal with it as `input`";
    loader_report(loader, place, "%s is not a signal; %s", loader_quote(loader, name), cure);
    return NULL;
}

static bool link_expr(struct graph *graph, struct vertex *vertex)
{
    struct place place = place_of_key(graph->loader, vertex->place, "expr");
    ARRAY_EACH(use, promql_uses(vertex->signal.expr)) {
        const struct text *name = selector_required(use->selector, LABEL_NAME);
        if (!name) {
            return REJECT(graph->loader, place, "each selector here must name one signal");
        }
        if (!add_source(graph, vertex, place, *name)) {
            return false;
        }
    }
    return vertex->sources.count > 0 ||
           REJECT(graph->loader, place, "reads no signal, so it would have no age; use one");
}

/* Neither list holds a label twice. */
static bool are_same_labels(const struct texts *a, const struct texts *b)
{
    ARRAY_EACH(label, a) {
        if (!texts_contain(b, *label)) {
            return false;
        }
    }
    return a->count == b->count;
}

static bool link_saturation(struct graph *graph, struct vertex *vertex)
{
    struct loader *loader = graph->loader;
    struct signal_settings *signal = &vertex->signal;
    struct place map = place_of_key(loader, vertex->place, "saturation");
    const struct vertex *first = NULL;
    ARRAY_EACH(threshold, &signal->saturation) {
        struct place place = place_of_key(loader, map, threshold->signal.data);
        const struct vertex *source = add_source(graph, vertex, place, threshold->signal);
        if (!source) {
            return false;
        }
        if (!source->signal.input) {
            return REJECT(loader, place,
                          "is not an `input` signal; name those only, or use `expr` here");
        }
        if (!first) {
            first = source;
            signal->by = source->signal.by;
        } else if (!are_same_labels(&signal->by, &source->signal.by)) {
            return REJECT(loader, place,
                          "is grouped differently from `%s`; give both the same `by`",
                          first->signal.name.data);
        }
    }
    return true;
}

/* `last` reads `first`, from which the walk came. */
static bool reject_cycle(struct loader *loader, const struct vertex *first,
                         const struct vertex *last)
{
    const char *cycle = first->signal.name.data;
    for (const struct vertex *vertex = last; vertex && vertex != first->reader;
         vertex = vertex->reader) {
        cycle = arena_printf(&loader->scratch, "%s -> %s", vertex->signal.name.data, cycle);
    }
    return REJECT_KEY(loader, first->place, "expr", "is a cycle (%s); remove one reference", cycle);
}

static bool reject_chain(struct loader *loader, const struct vertex *vertex)
{
    return REJECT(loader, vertex->place,
                  "is in a chain or cycle of more than %d signals; join some expressions",
                  MAX_CHAIN);
}

/* Appends the signal to the settings, after those that it reads. */
static bool sort(struct graph *graph, struct vertex *vertex, const struct vertex *reader,
                 size_t depth)
{
    if (vertex->chain > 0) {
        return true;
    }
    if (depth > MAX_CHAIN) {
        return reject_chain(graph->loader, vertex);
    }
    vertex->is_open = true;
    vertex->reader = reader;
    size_t longest = 0;
    ARRAY_EACH(each, &vertex->sources) {
        struct vertex *source = *each;
        if (source->is_open) {
            return reject_cycle(graph->loader, source, vertex);
        }
        if (!sort(graph, source, vertex, depth + 1)) {
            return false;
        }
        longest = source->chain > longest ? source->chain : longest;
        vertex->reads += 1 + source->reads;
    }
    vertex->is_open = false;
    vertex->chain = longest + 1;
    if (vertex->chain > MAX_CHAIN) {
        return reject_chain(graph->loader, vertex);
    }
    if (vertex->reads > MAX_READS) {
        return REJECT(graph->loader, vertex->place,
                      "one answer would read signals more than %d times; simplify the expressions",
                      MAX_READS);
    }
    graph->settings->signals.items[graph->settings->signals.count++] = vertex->signal;
    return true;
}

static bool link_and_sort(struct graph *graph)
{
    ARRAY_EACH(vertex, &graph->vertices) {
        bool is_linked = vertex->signal.input  ? check_input(graph, vertex)
                         : vertex->signal.expr ? link_expr(graph, vertex)
                                               : link_saturation(graph, vertex);
        if (!is_linked) {
            return false;
        }
    }
    graph->settings->signals.count = 0;
    ARRAY_EACH(vertex, &graph->vertices) {
        if (!sort(graph, vertex, NULL, 1)) {
            return false;
        }
    }
    return true;
}

bool check_references(struct loader *loader, struct place list, struct settings *settings)
{
    struct graph graph = {.loader = loader, .settings = settings};
    for (size_t i = 0; i < settings->signals.count; i++) {
        ARRAY_PUSH(&graph.vertices, (struct vertex){.signal = settings->signals.items[i],
                                                    .place = place_of_item(loader, list, i)});
    }
    bool is_sound = index_names(&graph) && link_and_sort(&graph);
    table_free(&graph.names, NULL);
    ARRAY_FREE(&graph.vertices);
    return is_sound;
}
