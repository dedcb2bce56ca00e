#include "freshet/base/memory.h"
#include "freshet/promql/limits.h"
#include "freshet/promql/query.h"

#include "unit.h"

struct message_case {
    const char *query;
    const char *message; /* a part of it */
};

static struct promql_query *parse(const char *text)
{
    struct error error;
    struct promql_query *query = promql_parse(text_of(text), &error);
    if (!query) {
        fail_msg("%s: %s", text, error.message);
    }
    return query;
}

static void assert_invalid(const char *text, const char *message)
{
    struct error error = {0};
    if (promql_parse(text_of(text), &error) || !strstr(error.message, message)) {
        fail_msg("%.80s: wanted \"%s\", got \"%s\"", text, message, error.message);
    }
    bool is_size = strstr(error.message, "bytes long") || strstr(error.message, "nests or chains");
    assert_int_equal(error.kind, is_size ? ERROR_TOO_LARGE : ERROR_INVALID);
}

TEST(the_whole_language_parses)
{
    static const char *const queries[] = {
        "sum",
        "offset offset 5m",
        "by{on=\"a\", bool='b', sum=`c`,} OR or",
        "SUM BY (by, \"a.b\",) (a) > BOOL 1",
        "a # why\r\n + b # end",
        "a + fill",
        "a + on (x) fill_left(0) fill_right(-1) b",
        "a * on () group_left b atan2 ignoring (x) group_right (y) c",
        ":a:b:{c!~\"\"}",
        "0x1F + 1_000 + 017 + 1e-3 + .5 + 5. + 1h30m - Inf * nan",
        "a offset -(1m * 2) @ end() + a @ -1.5 offset step() + a offset -min(1m, range())",
        "rate(a[5m] anchored) + a smoothed",
        "max_over_time(rate(a[2 ^ 3 * 1m + 30])[1h:] offset 1d)[max(step(), 1m):step()]",
        "label_join(a, \"b\", \"-\") + hour() + info(a, {b=\"c\"}) + holt_winters(a[1m], .1, .1)",
        "a </ 3",
    };
    for (size_t i = 0; i < COUNT_OF(queries); i++) {
        promql_free(parse(queries[i]));
    }
}

TEST(mistakes_are_named_and_placed)
{
    static const struct message_case cases[] = {
        {"", "at 1:1: expected an expression, but found the end"},
        {"sum(\n  a b)", "at 2:5: expected \",\" or \")\", but found \"b\""},
        {"{a=\"é\"} $", "at 1:9: unexpected character \"$\""},
        {"a{b=“c”}", "must be ASCII"},
        {"a{b=c}", "a label value in quotes"},
        {"a{b==\"c\"}", "one of =, !="},
        {"a{b=\"c}", "no closing \""},
        {"a{b=~\"c\\.d\"}", "invalid escape"},
        {"a{b=\"\\ud800\"}", "invalid escape"},
        {"a{b=~\"(\"}", "at 1:6: invalid regular expression"},
        {"a{__name__=\"b\"}", "given twice"},
        {"{a=~\".*\"}", "needs a metric name"},
        {"Rate(a[1m])", "unknown function Rate()"},
        {"rate(a)", "must be a range vector such as x[1m], not an instant vector"},
        {"topk(a)", "takes 2 arguments, not 1"},
        {"round(a, 1, 2)", "at most 2"},
        {"abs(a,)", "expected an expression"},
        {"sum by (a) (b) by (c)", "expected an operator"},
        {"a[5min]", "neither a number nor a duration"},
        {"a[0s]", "more than 0"},
        {"a[1 / 0]", "out of range"},
        {"a[b]", "expected a duration"},
        {"sum(a)[5m]", "directly follow a selector"},
        {"a offset 1m [5m]", "directly follow a selector"},
        {"(a) offset 1m", "must follow a selector"},
        {"a @ 1 @ 2", "given twice"},
        {"1[5m:]", "needs an instant vector"},
        {"a[5m] + 1", "not a range vector"},
        {"1 > 2", "needs bool"},
        {"a + bool b", "only a comparison"},
        {"a or 0", "vector(0)"},
        {"a + on (b) 1", "a vector on each side"},
        {"a and on (b) group_left c", "takes no group_left"},
        {"a * group_left b", "on() or ignoring() first"},
        {"a * on (b) group_left (b) c", "also in on()"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        assert_invalid(cases[i].query, cases[i].message);
    }
}

TEST(the_first_unsupported_part_is_named)
{
    static const struct message_case cases[] = {
        {"1 + deriv(a[5m] offset 1m)", "deriv() is not evaluated over signals; apply it"},
        {"count_values(\"v\", a)", "count_values()"},
        {"a offset 1m + ln(a)", "offset is not"},
        {"a @ 5", "the @ modifier"},
        {"rate(a[5m:1m])", "a subquery"},
        {"rate(a[step()])", "step()"},
        {"a + fill(0) b", "fill"},
        {"a[5m]", "a range vector as the result"},
        {"\"a\"", "a string as the result"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct error error;
        struct promql_query *query = parse(cases[i].query);
        assert_false(promql_check_supported(query, &error));
        assert_int_equal(error.kind, ERROR_UNSUPPORTED);
        assert_non_null(strstr(error.message, cases[i].message));
        assert_null(promql_as_input(query));
        promql_free(query);
    }
}

TEST(uses_tell_how_each_selector_is_read)
{
    static const struct promql_use expected[] = {
        {0},
        {.range = 90 * SECOND, .function = RANGE_RATE},
        {.range = MINUTE},
        {.range = MINUTE, .is_inside_absent = true},
        {.is_shifted = true},
        {.is_shifted = true, .is_inside_absent = true},
    };
    struct promql_query *query =
        parse("a + rate((b[1m + 30])) + deriv(c[60]) + absent_over_time(d[1m]) + "
              "rate(rate(e[1h:])[1d:] offset 1m) + absent(-f @ 1)");
    const struct promql_uses *uses = promql_uses(query);
    REQUIRE(uses->count == COUNT_OF(expected));
    for (size_t i = 0; i < uses->count; i++) {
        const struct promql_use *use = &uses->items[i];
        assert_int_equal(selector_required(use->selector, LABEL_NAME)->data[0], 'a' + i);
        assert_int_equal(use->range, expected[i].range);
        assert_int_equal(use->function, expected[i].function);
        assert_int_equal(use->is_shifted, expected[i].is_shifted);
        assert_int_equal(use->is_inside_absent, expected[i].is_inside_absent);
    }
    assert_null(promql_as_input(query));
    promql_free(query);
}

TEST(an_input_has_its_names_and_escapes_read)
{
    struct promql_query *query =
        parse("increase({\"a.b\", 'c d'!='\\x41\\101\\u00e9\\'\\t', e=~`\\d`}[2m])");
    const struct promql_use *input = promql_as_input(query);
    REQUIRE(input);
    assert_int_equal(input->function, RANGE_INCREASE);
    assert_true(text_is(input->selector->items[0].value, "a.b"));
    assert_true(text_is(input->selector->items[1].name, "c d"));
    assert_true(text_is(input->selector->items[1].value, "AAé'\t"));
    assert_true(text_is(input->selector->items[2].value, "\\d"));
    promql_free(query);
}

TEST(each_limit_admits_its_size_and_refuses_more)
{
    static const struct {
        const char *opener;
        const char *middle;
        const char *closer;
        int most;
        int far_more;
        const char *message;
    } cases[] = {
        {"(", "a", ")", PROMQL_MOST_DEPTH, 20000, "nests or chains"},
        {"-", "a", "", PROMQL_MOST_DEPTH, 20000, "nests or chains"},
        {"a+", "a", "", PROMQL_MOST_DEPTH, 20000, "nests or chains"},
        {"a^", "a", "", PROMQL_MOST_DEPTH, 20000, "nests or chains"},
        {"abs(", "a", ")", PROMQL_MOST_DEPTH, 10000, "nests or chains"},
        {"a{b=~'c.'}+", "a", "", PROMQL_MOST_REGEXES, 900, "regular expressions"},
        {" ", "a", "", PROMQL_MOST_LENGTH - 1, 100000, "bytes long"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        const int counts[] = {cases[i].most, cases[i].most + 1, cases[i].far_more};
        for (size_t j = 0; j < COUNT_OF(counts); j++) {
            struct buffer text = {0};
            for (int k = -counts[j]; k <= counts[j]; k++) {
                buffer_add_string(&text, k < 0 ? cases[i].opener
                                         : k   ? cases[i].closer
                                               : cases[i].middle);
            }
            if (j == 0) {
                promql_free(parse(text.data));
            } else {
                assert_invalid(text.data, cases[i].message);
            }
            buffer_free(&text);
        }
    }
}

TEST(label_lists_are_bounded)
{
    struct buffer names = {0};
    struct arena arena = {0};
    for (int i = 0; i < PROMQL_MOST_LABELS; i++) {
        buffer_printf(&names, "l%d,", i);
    }
    promql_free(parse(arena_printf(&arena, "sum by (%s) (a)", names.data)));
    assert_invalid(arena_printf(&arena, "sum by (%s z) (a)", names.data), "labels");
    arena_free(&arena);
    buffer_free(&names);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_whole_language_parses),
        cmocka_unit_test(mistakes_are_named_and_placed),
        cmocka_unit_test(the_first_unsupported_part_is_named),
        cmocka_unit_test(uses_tell_how_each_selector_is_read),
        cmocka_unit_test(an_input_has_its_names_and_escapes_read),
        cmocka_unit_test(each_limit_admits_its_size_and_refuses_more),
        cmocka_unit_test(label_lists_are_bounded),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
