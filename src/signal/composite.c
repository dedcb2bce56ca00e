#include "select.h"

#include "answer.h"

#include <math.h>

/* The selector's demands on labels that the signal takes unchanged from its operands. */
static struct selector narrowing_for(const struct signal *signal, const struct selector *selector,
                                     struct arena *arena)
{
    struct selector narrowing = {0};
    ARRAY_EACH(matcher, selector) {
        bool is_kept =
            !text_equal(matcher->name, LABEL_NAME) &&
            (!signal->settings->expr || promql_keeps_label(signal->settings->expr, matcher->name));
        if (is_kept) {
            ARENA_PUSH(arena, &narrowing, *matcher);
        }
    }
    return narrowing;
}

struct selectors signal_operand_selectors(const struct signal *signal,
                                          const struct selector *selector, struct arena *arena)
{
    const struct selector narrowing = narrowing_for(signal, selector, arena);
    struct selectors selectors = {0};
    if (signal->settings->expr) {
        ARRAY_EACH(use, promql_uses(signal->settings->expr)) {
            ARENA_PUSH(arena, &selectors, selector_join(arena, &narrowing, use->selector));
        }
    }
    ARRAY_EACH(threshold, &signal->settings->saturation) {
        struct matcher name = {MATCH_EQUAL, LABEL_NAME, threshold->signal, NULL};
        ARENA_PUSH(arena, &selectors,
                   selector_join(arena, &narrowing, &(struct selector){&name, 1, 1}));
    }
    return selectors;
}

static void refuse(struct element *element, const char *cause, struct arena *arena)
{
    if (!element->evidence.refusal) {
        element->evidence.refusal = answer_message(element->labels, "is refused", cause, arena);
    }
}

static bool select_expression(const struct view *view, struct signal *signal,
                              const struct selector *selector, millis time, struct arena *arena,
                              struct promql_vector *out, struct error *error)
{
    const struct view inner = {view->signals, view->now, narrowing_for(signal, selector, arena),
                               false};
    if (!select_query(&inner, signal->settings->expr, time, arena, out, error)) {
        return false;
    }
    size_t kept = 0;
    ARRAY_EACH(element, &out->elements) {
        bool matches;
        element->labels = labels_set(arena, element->labels, LABEL_NAME, signal->settings->name);
        if (!selector_test(selector, element->labels, &matches, error)) {
            return false;
        }
        if (matches && !isfinite(element->value)) {
            refuse(element, "its `expr` gives NaN or infinity; look for a division by 0", arena);
        }
        if (matches) {
            out->elements.items[kept++] = *element;
        }
    }
    out->elements.count = kept;
    return true;
}

/* One operand's share of a group's saturation. */
struct share {
    struct element element;
    size_t operand;
};

struct shares ARRAY(struct share);

static int compare_shares(const void *a, const void *b)
{
    const struct share *left = a;
    const struct share *right = b;
    int order = text_compare(left->element.labels.packed, right->element.labels.packed);
    return order ? order : COMPARE_NUMBERS(left->operand, right->operand);
}

/* `shares` are those of one group. An operand that is absent there may be the saturated one. */
static struct element saturate(const struct signal *signal, const struct share *shares,
                               size_t count, struct arena *arena)
{
    struct element result = {
        .labels = shares[0].element.labels, .value = -INFINITY, .evidence.origin = NO_ORIGIN};
    const char *absent = NULL;
    size_t next = 0;
    for (size_t operand = 0; operand < signal->operands.count; operand++) {
        const struct signal_settings *settings = signal->operands.items[operand]->settings;
        if (next < count && shares[next].operand == operand) {
            const struct element *share = &shares[next++].element;
            evidence_add(&result.evidence, &share->evidence);
            result.value =
                fmax(result.value,
                     100 * share->value / signal->settings->saturation.items[operand].value);
        } else if (settings->absent != ABSENT_ZERO) {
            absent = settings->name.data;
        }
    }
    if (absent) {
        refuse(&result,
               arena_printf(arena, "its part %s is absent; check that signal's input", absent),
               arena);
    }
    return result;
}

static bool select_saturation(const struct view *view, struct signal *signal,
                              const struct selector *selector, millis time, struct arena *arena,
                              struct promql_vector *out, struct error *error)
{
    const struct selector groups = narrowing_for(signal, selector, arena);
    struct shares shares = {0};
    for (size_t operand = 0; operand < signal->operands.count; operand++) {
        struct promql_vector part = {.complete_at = NO_ORIGIN};
        if (!select_present(view, signal->operands.items[operand], &groups, time, arena, &part,
                            error)) {
            return false;
        }
        out->complete_at = time_min(out->complete_at, part.complete_at);
        ARRAY_EACH(element, &part.elements) {
            element->labels =
                labels_set(arena, element->labels, LABEL_NAME, signal->settings->name);
            ARENA_PUSH(arena, &shares, (struct share){*element, operand});
        }
    }
    ARRAY_SORT(&shares, compare_shares);
    for (size_t first = 0, end = 0; first < shares.count; first = end) {
        while (end < shares.count &&
               labels_equal(shares.items[end].element.labels, shares.items[first].element.labels)) {
            end++;
        }
        ARENA_PUSH(arena, &out->elements,
                   saturate(signal, shares.items + first, end - first, arena));
    }
    return true;
}

bool composite_select(const struct view *view, struct signal *signal,
                      const struct selector *selector, millis time, struct arena *arena,
                      struct promql_vector *out, struct error *error)
{
    return signal->settings->expr
               ? select_expression(view, signal, selector, time, arena, out, error)
               : select_saturation(view, signal, selector, time, arena, out, error);
}
