#include "groups.h"

#include "freshet/promql/limits.h"
#include "freshet/series/regex.h"

#include <ctype.h>

/* Takes `name` or `{name}` off what follows a "$". Gives the empty text if neither is there. */
static struct text take_reference(struct text *rest)
{
    size_t braces = text_starts_with(*rest, "{");
    size_t end = braces;
    while (end < rest->length &&
           (isalnum((unsigned char)rest->data[end]) || rest->data[end] == '_')) {
        end++;
    }
    if (end == braces || (braces && (end == rest->length || rest->data[end] != '}'))) {
        return TEXT("");
    }
    struct text name = {rest->data + braces, end - braces};
    *rest = (struct text){rest->data + end + braces, rest->length - end - braces};
    return name;
}

/* Fills in $1, ${1} and $name from the last match; $$ is a dollar sign. */
static bool expand(struct buffer *out, struct text template, const struct regex *regex,
                   struct text subject, struct error *error)
{
    buffer_clear(out);
    while (template.length > 0) {
        char next = *template.data;
        size_t used = text_starts_with(template, "$$") ? 2 : 1;
        template = (struct text){template.data + used, template.length - used};
        struct text reference = next == '$' && used == 1 ? take_reference(&template) : TEXT("");
        if (reference.length > 0) {
            buffer_add(out, regex_group(regex, subject, reference));
        } else {
            buffer_add_byte(out, next);
        }
        if (out->length > PROMQL_MOST_LABEL_LENGTH) {
            return FAIL(error, ERROR_UNSUPPORTED, "label_replace() makes a value of over %d bytes",
                        PROMQL_MOST_LABEL_LENGTH);
        }
    }
    return true;
}

static bool replace(struct evaluation *evaluation, const struct node *node, struct buffer *scratch,
                    struct element *element)
{
    struct text target = node->operands.items[1]->string;
    struct text template = node->operands.items[2]->string;
    struct text subject = labels_get(element->labels, node->operands.items[3]->string);
    bool matches;
    if (!regex_match_within(node->call.regex, subject, &evaluation->regex_steps_left, &matches,
                            evaluation->error)) {
        return false;
    }
    if (!matches) {
        return true;
    }
    if (!expand(scratch, template, node->call.regex, subject, evaluation->error)) {
        return false;
    }
    element->labels = labels_set(evaluation->arena, element->labels, target, buffer_text(scratch));
    element->drops_name &= !text_equal(target, LABEL_NAME);
    /* Each byte of the template may cost a look-up, though it adds nothing to the labels. */
    return evaluation_charge(evaluation,
                             element->labels.packed.length + template.length * sizeof(struct text));
}

bool evaluate_label_replace(struct evaluation *evaluation, const struct node *node,
                            struct promql_vector *operands, struct promql_vector *out)
{
    struct buffer scratch = {0};
    bool is_replaced = true;
    out->elements = operands[0].elements;
    for (size_t i = 0; i < out->elements.count && is_replaced; i++) {
        is_replaced = replace(evaluation, node, &scratch, &out->elements.items[i]);
    }
    buffer_free(&scratch);
    return is_replaced && groups_check_distinct(evaluation, &out->elements,
                                                "label_replace() must keep them apart");
}
