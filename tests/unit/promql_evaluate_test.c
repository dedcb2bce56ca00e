/* What the evaluator adds to PromQL: evidence, refusal, absence and limits. */
#include "freshet/base/memory.h"
#include "freshet/base/number.h"
#include "freshet/promql/limits.h"

#include "promql_fixture.h"
#include "unit.h"

#define NOW (100 * SECOND)

/* Elements are written labels=value@origin, or labels=? if refused. Then "!" stands for absence. */
struct answer_case {
    const char *query;
    const char *answer;
};

struct bench {
    struct fixture fixture;
    struct arena arena;
    struct promql_vector result;
    struct error error;
};

static int set_up(void **state)
{
    struct bench *bench = memory_new(1, sizeof *bench);
    struct fixture *fixture = &bench->fixture;
    fixture->lag = 5 * SECOND;
    fixture_add_sample(fixture, "a{g='x'}", 90 * SECOND, 1);
    fixture_add_sample(fixture, "a{g='y'}", 80 * SECOND, 2);
    fixture_add_sample(fixture, "b{g='x'}", 70 * SECOND, 10)->warning = "estimated";
    fixture_add_sample(fixture, "late", 99 * SECOND, 3);
    fixture_add_sample(fixture, "r{g='x'}", 90 * SECOND, 0)->refusal = "refused";
    fixture_add_sample(fixture, "r{g='y'}", 90 * SECOND, 5);
    fixture_add_sample(fixture, "h{le='1'}", 90 * SECOND, 2);
    fixture_add_sample(fixture, "h{le='1.0'}", 85 * SECOND, 2);
    fixture_add_sample(fixture, "h{le='+Inf'}", 90 * SECOND, 4);
    *state = bench;
    return 0;
}

static int tear_down(void **state)
{
    struct bench *bench = *state;
    arena_free(&bench->fixture.arena);
    arena_free(&bench->arena);
    free(bench);
    return 0;
}

static bool evaluate_from(struct bench *bench, struct promql_source source, const char *text)
{
    struct promql_query *query = promql_parse(text_of(text), &bench->error);
    REQUIRE(query);
    bool is_evaluated =
        promql_evaluate(query, &source, NOW, &bench->arena, &bench->result, &bench->error);
    promql_free(query);
    return is_evaluated;
}

static bool evaluate(struct bench *bench, const char *text)
{
    return evaluate_from(bench, fixture_source(&bench->fixture), text);
}

static void write_element(struct buffer *out, const struct element *element)
{
    buffer_add_string(out, out->length ? " " : "");
    buffer_add(out, labels_get(element->labels, TEXT("g")));
    if (element->evidence.refusal) {
        buffer_add_string(out, "=?");
        return;
    }
    buffer_add_byte(out, '=');
    number_write(out, element->value);
    if (element->evidence.origin != NO_ORIGIN) {
        buffer_add_byte(out, '@');
        time_write_seconds(out, element->evidence.origin);
    }
}

static void check_answers(struct bench *bench, const struct answer_case *cases, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        struct buffer out = {0};
        if (!evaluate(bench, cases[i].query)) {
            fail_msg("%s: %s", cases[i].query, bench->error.message);
        }
        ARRAY_EACH(element, &bench->result.elements) {
            write_element(&out, element);
        }
        buffer_add_string(&out, bench->result.absence ? "!" : "");
        if (!text_is(buffer_text(&out), cases[i].answer)) {
            fail_msg("%s gave %s, not %s", cases[i].query, buffer_text(&out).data, cases[i].answer);
        }
        buffer_free(&out);
    }
}

TEST(results_carry_the_oldest_origin)
{
    static const struct answer_case cases[] = {
        {"-2 ^ 2 + 2 ^ 3 ^ 0 * 010 - 1m / 0x10", "=8.25"},
        {"time()", "=100"},
        {"a * 2", "x=2@90 y=4@80"},
        {"a + b", "x=11@70"},
        {"a + scalar(b)", "x=11@70 y=12@70"},
        {"b > on () group_right a", "x=10@70 y=10@70"},
        {"a and b", "x=1@70"},
        {"sum(a)", "=3@80"},
        {"bottomk(1, a)", "x=1@80"},
        {"quantile(scalar(b) / 10, a)", "=2@70"},
        {"clamp_max(a, scalar(b))", "x=1@70 y=2@70"},
        {"timestamp(sum(a))", "=80@80"},
        {"timestamp(vector(1))", "=100"},
        {"histogram_quantile(0.5, h)", "=0.5@85"},
        {"max_over_time(a[1m])", "x=1@90 y=2@80"},
        {"label_replace(b, 'g', '${1}$$$n-$2$', 'g', '(?P<n>.)')", "x$x-$=10@70"},
    };
    struct bench *bench = *state;
    check_answers(bench, cases, COUNT_OF(cases));

    REQUIRE(evaluate(bench, "sum(a) / scalar(b)"));
    assert_int_equal(bench->result.elements.items->evidence.backends.fresh, 3);
    assert_string_equal(bench->result.elements.items->evidence.warning, "estimated");
}

TEST(a_refusal_spreads_to_what_depends_on_it)
{
    static const struct answer_case cases[] = {
        {"-abs(r) + 1", "x=? y=-4@90"},
        {"r > 100", "x=?"},
        {"100 < r", "x=?"},
        {"a > r", "x=?"},
        {"r > bool a", "x=? y=1@80"},
        {"a > scalar(r{g='x'}) + 100", "x=? y=?"},
        {"r > on () group_left late", "x=? y=5@90"},
        {"count(r)", "=?"},
        {"sum by (g) (r)", "x=? y=5@90"},
        {"topk(1, r)", "y=? x=?"},
        {"topk by (g) (1, r)", "x=? y=5@90"},
        {"bottomk(scalar(r), a)", "x=? y=?"},
        {"quantile(1, r)", "=?"},
        {"a and r", "x=? y=2@80"},
        {"a unless r", "x=?"},
        {"r and on (g) a{g='y'}", "y=5@80"},
        {"sum(r) or vector(0)", "=?"},
        {"(r > 100) or a", "x=? y=2@80"},
        {"b or r", "x=10@70 y=5@90"},
        {"absent(r{g='x'})", "x=?"},
        {"absent(r > 100)", "=?"},
        {"scalar(r)", "=?"},
        {"clamp(r, 2, 1)", "x=?"},
        {"clamp(a, 1, scalar(r{g='x'}))", "x=? y=?"},
        {"rate(r[1m])", "x=?"},
        {"histogram_quantile(0.5, r)", "x=?"},
        {"histogram_quantile(scalar(r), h)", "=?"},
    };
    check_answers(*state, cases, COUNT_OF(cases));
}

TEST(absence_spreads_until_it_is_handled)
{
    static const struct answer_case cases[] = {
        {"none", "!"},
        {"sum(-abs(none)) > 1", "!"},
        {"a + none", "!"},
        {"a unless none", "x=1@90 y=2@80!"},
        {"scalar(none) > bool 1", "=0@95!"},
        {"topk(scalar(none), a)", "!"},
        {"rate(none[1m])", "!"},
        {"rate(a[1m])", "!"},
        {"histogram_quantile(0.5, sum(h))", "!"},
        {"none or none", "!"},
        {"late or none", "=3@99"},
        {"none or vector(0)", "=0@95"},
        {"(a + none) or vector(0)", "=0@95"},
        {"(none or vector(0)) + none", "!"},
        {"absent(none{g='z'})", "z=1@95"},
        {"a > 100", ""},
    };
    check_answers(*state, cases, COUNT_OF(cases));
}

TEST(what_fills_a_gap_is_as_old_as_the_knowledge_of_it)
{
    static const struct answer_case cases[] = {
        {"sum(a > 100) or vector(0)", "=0@80"},
        {"(a > b) or vector(0)", "=0@70"},
        {"absent(b < 1)", "=1@70"},
        {"absent(b) or vector(0)", "=0@70"},
        {"late unless a", "=3@95"},
        {"late unless on () (b > 100)", "=3@70"},
        {"(late unless on () b) or vector(0)", "=0@70"},
    };
    check_answers(*state, cases, COUNT_OF(cases));
}

static void assert_fails(const struct bench *bench, bool is_evaluated, const char *message)
{
    assert_false(is_evaluated);
    assert_int_equal(bench->error.kind, ERROR_UNSUPPORTED);
    if (!strstr(bench->error.message, message)) {
        fail_msg("wanted \"%s\", got \"%s\"", message, bench->error.message);
    }
}

TEST(failures_say_what_to_do)
{
    struct bench *bench = *state;
    assert_fails(bench, evaluate(bench, "a + on () late"), "use group_left");
    assert_fails(bench, evaluate(bench, "late + on () a"), "use group_right");
    assert_fails(bench, evaluate(bench, "-{g='x'}"), "the same labels, {g=\"x\"}");
    assert_fails(bench, evaluate(bench, "ln(a)"), "ln() is not evaluated");
}

TEST(the_deepest_query_is_evaluated)
{
    struct buffer text = {0};
    buffer_add_string(&text, "late");
    for (int i = 0; i < PROMQL_MOST_DEPTH; i++) {
        buffer_add_string(&text, " + late");
    }
    struct bench *bench = *state;
    REQUIRE(evaluate(bench, text.data));
    assert_true(bench->result.elements.items->value == 3 * (PROMQL_MOST_DEPTH + 1));
    buffer_free(&text);
}

/* Gives as many elements as the context says. */
static bool select_many(void *context, const struct selector *selector, millis time,
                        struct arena *arena, struct promql_vector *out, struct error *error)
{
    (void)selector, (void)time, (void)error;
    size_t count = *(size_t *)context;
    out->elements =
        (struct elements){arena_alloc(arena, count, sizeof(struct element)), count, count};
    return true;
}

TEST(size_is_bounded)
{
    struct bench *bench = *state;
    size_t count = PROMQL_MOST_ELEMENTS;
    const struct promql_source source = {.context = &count, .select = select_many};
    assert_true(evaluate_from(bench, source, "a"));
    arena_free(&bench->arena);
    assert_fails(bench, evaluate_from(bench, source, "--------------------a"), "MiB");
    arena_free(&bench->arena);
    count++;
    assert_fails(bench, evaluate_from(bench, source, "a"), "more than 1000000 series");
}

TEST(label_replace_is_bounded)
{
    struct bench *bench = *state;
    const char *doubling = "b";
    for (int i = 0; i < 40; i++) {
        doubling =
            arena_printf(&bench->arena, "label_replace(%s, 'g', '$1$1', 'g', '(.*)')", doubling);
    }
    assert_fails(bench, evaluate(bench, doubling), "makes a value of over");

    /* No one of these matches is too hard. */
    for (int i = 0; i < 400; i++) {
        const char *labels = arena_printf(&bench->arena, "m{i='%d', v='aaaaaaaaaaaaaa-'}", i);
        fixture_add_sample(&bench->fixture, labels, NOW, 1);
    }
    assert_true(evaluate(bench, "label_replace(m{i='1'}, 'w', '', 'v', '(a+)+')"));
    assert_fails(bench, evaluate(bench, "label_replace(m, 'w', '', 'v', '(a+)+')"), "in all");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup_teardown(results_carry_the_oldest_origin, set_up, tear_down),
        cmocka_unit_test_setup_teardown(a_refusal_spreads_to_what_depends_on_it, set_up, tear_down),
        cmocka_unit_test_setup_teardown(absence_spreads_until_it_is_handled, set_up, tear_down),
        cmocka_unit_test_setup_teardown(what_fills_a_gap_is_as_old_as_the_knowledge_of_it, set_up,
                                        tear_down),
        cmocka_unit_test_setup_teardown(failures_say_what_to_do, set_up, tear_down),
        cmocka_unit_test_setup_teardown(the_deepest_query_is_evaluated, set_up, tear_down),
        cmocka_unit_test_setup_teardown(size_is_bounded, set_up, tear_down),
        cmocka_unit_test_setup_teardown(label_replace_is_bounded, set_up, tear_down),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
