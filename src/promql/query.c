#include "freshet/promql/query.h"

#include "freshet/promql/limits.h"
#include "freshet/series/regex.h"
#include "parser.h"

/* `around` is what the nodes above this one have to say about its selectors. */
static void collect_uses(struct promql_query *query, const struct node *node,
                         struct promql_use around)
{
    around.is_shifted |= node->has_offset || node->has_at;
    if (node->kind == NODE_SELECTOR) {
        around.selector = &node->selector;
        around.range = node->range;
        ARENA_PUSH(&query->arena, &query->uses, around);
        return;
    }
    around.function = RANGE_NONE;
    if (node->kind == NODE_CALL) {
        around.function = node->call.function->range;
        around.is_inside_absent |= text_starts_with(text_of(node->call.function->name), "absent");
    }
    ARRAY_EACH(operand, &node->operands) {
        collect_uses(query, *operand, around);
    }
}

static bool parse_whole(struct promql_query *query, struct error *error)
{
    struct parser parser = {
        .lexer = {.query = query->text, .arena = &query->arena, .error = error},
        .query = query,
    };
    struct node *root;
    if (!parser_advance(&parser) || !parse_expression(&parser, PRECEDENCE_OR, &root)) {
        return false;
    }
    if (parser.lexer.token.kind != TOKEN_END) {
        return FAIL_EXPECTING(&parser, "an operator or the end of the query");
    }
    if (root->type == TYPE_RANGE) {
        parser_note_unsupported(
            &parser,
            (struct unsupported){parser_position(&parser), "a range vector as the result",
                                 "apply a function such as avg_over_time(), or use a range query"});
    } else if (root->type == TYPE_STRING) {
        parser_note_unsupported(&parser, (struct unsupported){root->start, "a string as the result",
                                                              "remove the quotes"});
    }
    query->root = root;
    collect_uses(query, root, (struct promql_use){0});
    return true;
}

struct promql_query *promql_parse(struct text text, struct error *error)
{
    if (text.length > PROMQL_MOST_LENGTH) {
        error_format(error, ERROR_TOO_LARGE, "the query is %zu bytes long; the limit is %d",
                     text.length, PROMQL_MOST_LENGTH);
        return NULL;
    }
    struct arena arena = {0};
    struct promql_query *query = arena_alloc(&arena, 1, sizeof *query);
    query->arena = arena;
    query->text = arena_copy(&query->arena, text);
    if (!parse_whole(query, error)) {
        promql_free(query);
        return NULL;
    }
    return query;
}

void promql_free(struct promql_query *query)
{
    if (query) {
        ARRAY_EACH(regex, &query->regexes) {
            regex_free(*regex);
        }
        struct arena arena = query->arena;
        arena_free(&arena);
    }
}

size_t promql_size(const struct promql_query *query)
{
    size_t size = arena_size(&query->arena);
    ARRAY_EACH(regex, &query->regexes) {
        size += regex_size(*regex);
    }
    return size;
}

struct text promql_text(const struct promql_query *query)
{
    return query->text;
}

const struct promql_uses *promql_uses(const struct promql_query *query)
{
    return &query->uses;
}

const struct promql_use *promql_as_input(const struct promql_query *query)
{
    const struct node *root = query->root;
    bool has_shape = root->kind == NODE_SELECTOR ||
                     (root->kind == NODE_CALL && root->call.function->method == METHOD_RANGE);
    return has_shape && !query->unsupported.start ? query->uses.items : NULL;
}

bool promql_check_supported(const struct promql_query *query, struct error *error)
{
    const struct unsupported *part = &query->unsupported;
    if (!part->start) {
        return true;
    }
    if (part->advice) {
        return FAIL(error, ERROR_UNSUPPORTED, "%s is not evaluated over signals; %s", part->name,
                    part->advice);
    }
    return FAIL(error, ERROR_UNSUPPORTED,
                "%s() is not evaluated over signals; apply it to the raw series in a query that "
                "names no signal, or in a recording rule that a signal takes as its input",
                part->name);
}
