#include "select.h"

#include "answer.h"

static bool add_if_matching(struct group *group, const struct view *view,
                            const struct selector *selector, millis time, struct arena *arena,
                            struct promql_vector *out, struct error *error)
{
    bool matches;
    if (!selector_test(selector, group->labels, &matches, error)) {
        return false;
    }
    struct element element;
    if (matches && answer_element(group, time, view->now, arena, &element)) {
        ARENA_PUSH(arena, &out->elements, element);
    }
    return true;
}

static bool is_done(const struct view *view, const struct promql_vector *out)
{
    return view->wants_any && out->elements.count > 0;
}

static bool select_groups(const struct view *view, struct signal *signal,
                          const struct selector *selector, millis time, struct arena *arena,
                          struct promql_vector *out, struct error *error)
{
    const struct cell *shortest = NULL;
    ARRAY_EACH(matcher, selector) {
        if (matcher->type == MATCH_EQUAL && matcher->value.length > 0 &&
            !text_equal(matcher->name, LABEL_NAME)) {
            uint64_t key = label_hash((struct label){matcher->name, matcher->value});
            const struct cell *list = tree_child(&signal->cells, &signal->by_label, key);
            if (!list) {
                return true;
            }
            shortest = !shortest || list->child_count < shortest->child_count ? list : shortest;
        }
    }
    bool is_fine = true;
    if (shortest) {
        for (const struct cell *cell = LIST_FIRST(&shortest->children);
             cell && is_fine && !is_done(view, out); cell = LIST_NEXT(cell, sibling)) {
            is_fine = add_if_matching((struct group *)cell->item, view, selector, time, arena, out,
                                      error);
        }
        return is_fine;
    }
    bool is_name_alone = selector->count == 1 && text_equal(selector->items[0].name, LABEL_NAME);
    if (is_name_alone && !view->wants_any) {
        ARENA_RESERVE(arena, &out->elements, signal->groups.count);
    }
    for (size_t slot = 0; slot < signal->slots.count && is_fine && !is_done(view, out); slot++) {
        struct group *group = answer_walk(signal, slot);
        is_fine = !group || add_if_matching(group, view, selector, time, arena, out, error);
    }
    return is_fine;
}

/* Fails unless it is certain that the signal has no more groups than those that it shows. */
static bool check_complete(const struct signal *signal, millis time, struct arena *arena,
                           struct error *error)
{
    ARRAY_EACH(operand, &signal->operands) {
        if (!check_complete(*operand, time, arena, error)) {
            return false;
        }
    }
    const char *doubt = signal->settings->input ? answer_doubt(signal, NULL, time, arena) : NULL;
    return !doubt || FAIL(error, ERROR_UNAVAILABLE, "signal %s is refused: %s",
                          signal->settings->name.data, doubt);
}

bool select_present(const struct view *view, struct signal *signal, const struct selector *selector,
                    millis time, struct arena *arena, struct promql_vector *out,
                    struct error *error)
{
    bool is_selected;
    if (signal->settings->input) {
        out->complete_at = time_min(answer_read_at(signal), time);
        is_selected = select_groups(view, signal, selector, time, arena, out, error);
    } else {
        is_selected = composite_select(view, signal, selector, time, arena, out, error);
    }
    return is_selected && (out->elements.count > 0 || check_complete(signal, time, arena, error));
}

/* A matcher that no group can ever satisfy, which is a typing error and not an idle workload. */
static const struct matcher *find_stray(const struct signal *signal,
                                        const struct selector *selector)
{
    ARRAY_EACH(matcher, selector) {

        if (!signal->settings->expr && !text_equal(matcher->name, LABEL_NAME) &&
            !texts_contain(&signal->settings->by, matcher->name) &&
            !matcher_surely_matches(matcher, TEXT(""))) {
            return matcher;
        }
    }
    return NULL;
}

static struct element zero_for(const struct selector *selector, millis origin, struct arena *arena)
{
    struct element zero = {.evidence.origin = origin};
    ARRAY_EACH(matcher, selector) {
        if (matcher->type == MATCH_EQUAL) {
            zero.labels = labels_set(arena, zero.labels, matcher->name, matcher->value);
        }
    }
    return zero;
}

static const char *describe_absence(const struct signal *signal, const struct selector *selector,
                                    struct arena *arena)
{
    const struct matcher *stray = find_stray(signal, selector);
    const char *name = signal->settings->name.data;
    if (stray) {
        return arena_printf(arena,
                            "signal %s has no label \"%.*s\"; correct the query, or add the label "
                            "to the signal's `by`",
                            name, TEXT_FORMAT(stray->name));
    }
    return arena_printf(
        arena,
        "signal %s is absent: no backend that is there and ready matches %s; check the labels, or "
        "set `absent: zero` if the workload scales to zero",
        name, selector_describe(arena, selector));
}

/* Says what it means that a selector matches nothing. An absent operand never becomes a 0. */
static void interpret_empty(const struct signal *signal, const struct selector *selector,
                            struct arena *arena, struct promql_vector *out)
{
    if (out->absence) {
        return;
    }
    if (signal->settings->absent == ABSENT_ZERO && !find_stray(signal, selector)) {
        ARENA_PUSH(arena, &out->elements, zero_for(selector, out->complete_at, arena));
    } else {
        out->absence = describe_absence(signal, selector, arena);
    }
}

bool select_signal(const struct view *view, struct signal *signal, const struct selector *selector,
                   millis time, struct arena *arena, struct promql_vector *out, struct error *error)
{
    const struct selector narrowed =
        view->narrowing.count > 0 ? selector_join(arena, selector, &view->narrowing) : *selector;
    if (!select_present(view, signal, &narrowed, time, arena, out, error)) {
        return false;
    }
    if (out->elements.count > 0) {
        return true;
    }
    /* Narrowing must not change the result, so the selector is absent only if it is so alone. */
    if (view->narrowing.count > 0) {
        const struct view wide = {view->signals, view->now, .wants_any = true};
        *out = (struct promql_vector){.complete_at = NO_ORIGIN};
        if (!select_present(&wide, signal, selector, time, arena, out, error)) {
            return false;
        }
        if (out->elements.count > 0) {
            out->elements.count = 0;
            return true;
        }
    }
    interpret_empty(signal, selector, arena, out);
    return true;
}

static bool select_named(void *context, const struct selector *selector, millis time,
                         struct arena *arena, struct promql_vector *out, struct error *error)
{
    const struct view *view = context;
    struct signal *signal = signals_named_by(view->signals, selector);
    if (!signal) {
        return FAIL(error, ERROR_UNSUPPORTED, "a selector names no signal");
    }
    return select_signal(view, signal, selector, time, arena, out, error);
}

/* How far back a range may reach: past the ttl, backends that have left are forgotten. */
static millis longest_range(const struct signal *signal)
{
    if (signal->settings->input) {
        return time_min(signal->settings->ttl, signal->history - signal_reach(signal));
    }
    millis longest = TIME_MAX;
    ARRAY_EACH(operand, &signal->operands) {
        longest = time_min(longest, longest_range(*operand));
    }
    return longest;
}

static bool select_named_range(void *context, const struct selector *selector, millis end,
                               millis range, struct arena *arena, struct promql_matrix *out,
                               struct error *error)
{
    struct promql_vector present = {.complete_at = NO_ORIGIN};
    if (!select_named(context, selector, end, arena, &present, error)) {
        return false;
    }
    const struct view *view = context;
    const struct signal *signal = signals_named_by(view->signals, selector);
    if (range > longest_range(signal)) {
        return FAIL(
            error, ERROR_UNSUPPORTED,
            "a range over signal %s reaches back %s at most; raise its `ttl` and `history`, "
            "or put the range function in its `input`",
            signal->settings->name.data, time_describe(longest_range(signal)).text);
    }

    struct history *history = history_new();
    struct arena step_arena = {0};
    for (millis time = time_floor(end - range, BUCKET) + BUCKET; time < end; time += BUCKET) {
        struct promql_vector step = {.complete_at = NO_ORIGIN};
        struct error refusal;
        if (select_named(context, selector, time, &step_arena, &step, &refusal)) {
            history_add(history, &step.elements, time);
        }
        arena_reset(&step_arena);
    }
    history_add(history, &present.elements, end);
    history_annotate(history, &present.elements);
    *out = history_matrix(history, arena);
    out->absence = out->series.count ? NULL : present.absence;
    out->complete_at = present.complete_at;
    arena_free(&step_arena);
    history_free(history);
    return true;
}

bool select_query(const struct view *view, const struct promql_query *query, millis time,
                  struct arena *arena, struct promql_vector *out, struct error *error)
{
    const struct promql_source source = {(void *)view, select_named, select_named_range};
    return promql_evaluate(query, &source, time, arena, out, error);
}
