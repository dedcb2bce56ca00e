#include "freshet/base/memory.h"
#include "freshet/series/batch.h"
#include "freshet/series/regex.h"
#include "freshet/series/selector.h"

#include "unit.h"

static void assert_labels(struct labels labels, const char *expected)
{
    struct buffer out = {0};
    labels_write(&out, labels);
    assert_string_equal(buffer_text(&out).data, expected);
    buffer_free(&out);
}

static struct labels example(struct arena *arena)
{
    struct label pairs[] = {{TEXT("z"), TEXT("a\"b")},
                            {TEXT("empty"), TEXT("")},
                            {LABEL_NAME, TEXT("up")},
                            {TEXT("job"), TEXT("api")}};
    struct labels labels;
    struct error error;
    REQUIRE(labels_build(arena, pairs, COUNT_OF(pairs), &labels, &error));
    return labels;
}

TEST(labels_are_sorted_and_checked)
{
    struct arena arena = {0};
    struct labels labels = example(&arena);
    assert_labels(labels, "up{job=\"api\", z=\"a\\\"b\"}");
    assert_labels((struct labels){0}, "{}");
    assert_int_equal(labels_get(labels, TEXT("empty")).length, 0);

    struct error error;
    struct label twice[] = {{TEXT("b"), TEXT("1")}, {TEXT("a"), TEXT("")}, {TEXT("b"), TEXT("2")}};
    assert_false(labels_build(&arena, twice, COUNT_OF(twice), &labels, &error));
    assert_non_null(strstr(error.message, "\"b\" twice"));
    struct label nameless = {TEXT(""), TEXT("1")};
    assert_false(labels_build(&arena, &nameless, 1, &labels, &error));

    struct text names[] = {TEXT("z"), TEXT("other")};
    const struct texts list = {names, COUNT_OF(names), COUNT_OF(names)};
    assert_labels(labels_keep(&arena, example(&arena), &list), "{z=\"a\\\"b\"}");
    assert_labels(labels_drop(&arena, example(&arena), &list), "up{job=\"api\"}");
    assert_true(labels_is_plain_metric_name(TEXT("a:b1")));
    assert_false(labels_is_plain_name(TEXT("a:b1")) || labels_is_plain_name(TEXT("1a")));
    arena_free(&arena);
}

TEST(setting_labels_in_any_order_gives_the_bytes_of_building_them)
{
    static const size_t lengths[] = {0, 1, 2, 254, 255, 256, 700};
    static const char names[] = "abcde";
    char filler[700];
    memset(filler, 'v', sizeof filler);
    struct arena arena = {0};
    struct labels labels = {0};
    size_t held[sizeof names - 1] = {0};
    uint64_t seed = 1;
    for (int round = 0; round < 500; round++) {
        int64_t changed = random_below(&seed, COUNT_OF(held));
        size_t old_length = held[changed];
        held[changed] = lengths[random_below(&seed, COUNT_OF(lengths))];
        struct labels before = labels;
        labels = labels_set(&arena, labels, (struct text){names + changed, 1},
                            (struct text){filler, held[changed]});
        struct label pairs[COUNT_OF(held)];
        for (size_t i = 0; i < COUNT_OF(held); i++) {
            pairs[COUNT_OF(held) - 1 - i] = (struct label){{names + i, 1}, {filler, held[i]}};
        }
        struct labels built;
        struct error error;
        REQUIRE(labels_build(&arena, pairs, COUNT_OF(pairs), &built, &error));
        assert_true(labels_equal(labels, built));
        assert_int_equal(labels_get(labels, (struct text){names + changed, 1}).length,
                         held[changed]);
        if (old_length > 0 && held[changed] > 0) {
            assert_int_equal(labels_compare(before, labels) < 0, old_length < held[changed]);
        }
    }
    arena_free(&arena);
}

static struct regex *compile(const char *pattern)
{
    struct error error;
    struct regex *regex = regex_new(text_of(pattern), &error);
    if (!regex) {
        fail_msg("%s", error.message);
    }
    return regex;
}

static bool matches(struct regex *regex, const char *subject)
{
    struct error error;
    bool is_match;
    REQUIRE(regex_match(regex, text_of(subject), &is_match, &error));
    return is_match;
}

TEST(patterns_mean_what_they_do_in_prometheus)
{
    static const struct {
        const char *pattern;
        const char *hit;
        const char *miss;
    } cases[] = {
        {"", "", "a"},
        {"a|", "", "b"},
        {"a|ab", "ab", "abc"},
        {"a.|a.b", "axb", "xax"},
        {"(a\\.b|c\\-d)", "a.b", "axb"},
        {"a\\|b", "a|b", "a"},
        {"[|]", "|", ""},
        {"(a)|b", "b", "ab"},
        {"(a|b)+", "abba", ""},
        {"a.*", "a\nb", "ba"},
        {"^a$", "a", "a\n"},
        {"a.", "aé", "aéé"},
        {"a+", "aa", "a\xff"},
        {"a*", "",
         "\xff"
         "a"},
        {"(?i)get|post", "POST", "put"},
        {"[\\w-.]+", "a-b.c", "a,b"},
        {"[[:alnum:]-_]+", "a-b_c", "a.b"},
        {"[.:=-]+[:.:]", ".:=-.", "a."},
        {"[^]a]", "b", "]"},
        {"\\Q(?!.\\E+", "(?!..", "(?!x"},
        {"[(?=]", "(", "a"},
        {"5\\d{2}", "503", "5034"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct regex *regex = compile(cases[i].pattern);
        if (!matches(regex, cases[i].hit) || matches(regex, cases[i].miss)) {
            fail_msg("%s", cases[i].pattern);
        }
        regex_free(regex);
    }
}

TEST(patterns_that_prometheus_rejects_are_rejected)
{
    static const char *const patterns[] = {"(?!kube-).*", ".*(?<=a)", "(a)\\1", "(?>a)",
                                           "(*ANY)a",     "(a",       "a)",     "[a",
                                           "a\\",         "*",        "\xff"};
    for (size_t i = 0; i < COUNT_OF(patterns); i++) {
        struct error error;
        assert_null(regex_new(text_of(patterns[i]), &error));
        assert_int_equal(error.kind, ERROR_INVALID);
    }
}

TEST(thousands_of_alternatives_match)
{
    static const struct {
        const char *head;
        const char *ending;
        const char *tail;
        const char *group;
    } shapes[] = {
        {"", "-x2k4q", "", ""},
        {"(", "-x2k4q", ")", "inference-server-7d9f8c-1999-x2k4q"},
        {"", "-.*", "", ""},
        {"(", "", ")-[a-z0-9]{5}", "inference-server-7d9f8c-1999"},
    };
    const char *last = "inference-server-7d9f8c-1999-x2k4q";
    for (size_t i = 0; i < COUNT_OF(shapes); i++) {
        struct buffer pattern = {0};
        for (int pod = 0; pod < 2000; pod++) {
            buffer_printf(&pattern, "%sinference-server-7d9f8c-%d%s", pod ? "|" : shapes[i].head,
                          pod, shapes[i].ending);
        }
        buffer_add_string(&pattern, shapes[i].tail);
        struct regex *regex = compile(pattern.data);
        assert_true(matches(regex, "inference-server-7d9f8c-0-x2k4q"));
        assert_false(matches(regex, "inference-server-7d9f8c-2000-x2k4q"));
        assert_true(matches(regex, last));
        assert_true(text_is(regex_group(regex, text_of(last), TEXT("1")), shapes[i].group));
        regex_free(regex);
        buffer_free(&pattern);
    }
}

TEST(groups_are_found_by_number_and_name)
{
    const char *subject = "host:80";
    struct regex *regex = compile("(?P<host>.*):(x)?(\\d+)");
    assert_true(matches(regex, subject));
    static const char *const groups[][2] = {{"0", "host:80"}, {"host", "host"},    {"2", ""},
                                            {"3", "80"},      {"99999999999", ""}, {"port", ""}};
    for (size_t i = 0; i < COUNT_OF(groups); i++) {
        assert_true(
            text_is(regex_group(regex, text_of(subject), text_of(groups[i][0])), groups[i][1]));
    }
    regex_free(regex);
}

TEST(a_literal_matches_only_itself)
{
    const char *literal = "a.b|[c]*\\(?!^$){1}+";
    struct buffer pattern = {0};
    regex_write_literal(&pattern, text_of(literal));
    struct regex *regex = compile(pattern.data);
    assert_true(matches(regex, literal));
    assert_false(matches(regex, "a.b"));
    regex_free(regex);
    buffer_free(&pattern);
}

TEST(too_much_work_is_an_error_and_not_a_miss)
{
    struct matcher matcher;
    struct error error;
    bool is_match;
    REQUIRE(matcher_init(&matcher, MATCH_NOT_REGEX, TEXT("a"), TEXT("(a+)+"), &error));
    assert_false(
        matcher_test(&matcher, TEXT("aaaaaaaaaaaaaaaaaaaaaaaaaaaaaa-"), &is_match, &error));
    assert_int_equal(error.kind, ERROR_UNSUPPORTED);
    matcher_release(&matcher);
}

TEST(selectors_read_a_missing_label_as_empty)
{
    struct arena arena = {0};
    struct error error;
    struct matcher matchers[4];
    struct selector selector = {matchers, COUNT_OF(matchers), COUNT_OF(matchers)};
    REQUIRE(matcher_init(&matchers[0], MATCH_EQUAL, LABEL_NAME, TEXT("up"), &error));
    REQUIRE(matcher_init(&matchers[1], MATCH_NOT_EQUAL, TEXT("a.b"), TEXT("c"), &error));
    REQUIRE(matcher_init(&matchers[2], MATCH_REGEX, LABEL_JOB, TEXT("a\\w+"), &error));
    REQUIRE(matcher_init(&matchers[3], MATCH_NOT_REGEX, TEXT("none"), TEXT(".+"), &error));

    bool is_match;
    assert_true(selector_test(&selector, example(&arena), &is_match, &error) && is_match);
    ARRAY_EACH(matcher, &selector) {
        struct labels other = labels_set(&arena, example(&arena), matcher->name, TEXT("c"));
        assert_true(selector_test(&selector, other, &is_match, &error) && !is_match);
    }
    assert_true(text_is(*selector_required(&selector, LABEL_NAME), "up"));
    assert_null(selector_required(&selector, LABEL_JOB));

    struct buffer out = {0};
    selector_write(&out, &selector);
    assert_string_equal(out.data, "{__name__=\"up\",\"a.b\"!=\"c\",job=~\"a\\\\w+\",none!~\".+\"}");
    buffer_free(&out);
    ARRAY_EACH(matcher, &selector) {
        matcher_release(matcher);
    }
    arena_free(&arena);
}

TEST(people_read_the_name_first_where_promql_allows_it)
{
    struct arena arena = {0};
    struct matcher matchers[] = {
        {MATCH_EQUAL, LABEL_NAME, TEXT("x"), NULL},
        {MATCH_NOT_EQUAL, TEXT("a"), TEXT("b"), NULL},
    };
    const struct selector alone = {matchers, 1, 1};
    const struct selector both = {matchers, 2, 2};
    assert_string_equal(selector_describe(&arena, &alone), "x");
    assert_string_equal(selector_describe(&arena, &both), "x{a!=\"b\"}");
    matchers[1].name = LABEL_NAME;
    assert_string_equal(selector_describe(&arena, &both), "{__name__=\"x\",__name__!=\"b\"}");
    matchers[0].value = TEXT("a.b");
    assert_string_equal(selector_describe(&arena, &alone), "{__name__=\"a.b\"}");
    matchers[0].value = TEXT("NaN");
    assert_string_equal(selector_describe(&arena, &alone), "{__name__=\"NaN\"}");
    matchers[0].value = TEXT("on");
    assert_string_equal(selector_describe(&arena, &alone), "{__name__=\"on\"}");
    matchers[0].value = TEXT("online");
    assert_string_equal(selector_describe(&arena, &alone), "online");
    arena_free(&arena);
}

TEST(a_batch_puts_samples_in_order)
{
    const struct sample given[] = {{30, 3}, sample_marker(40), {10, 1}, {30, 3}, {20, 2}};
    struct batch batch = {0};
    batch_add(&batch, example(&batch.arena), given, 0);
    batch_add(&batch, example(&batch.arena), given, COUNT_OF(given));
    REQUIRE(batch.series.count == 1);
    struct samples samples = batch.series.items->samples;
    REQUIRE(samples.count == 4);
    assert_true(sample_is_marker(samples.items[3]));
    for (millis time = 0; time < 50; time++) {
        assert_int_equal(samples_until(samples, time).count, time / 10);
        assert_int_equal(samples_after(samples, time).count, 4 - time / 10);
    }
    batch_free(&batch);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(labels_are_sorted_and_checked),
        cmocka_unit_test(setting_labels_in_any_order_gives_the_bytes_of_building_them),
        cmocka_unit_test(patterns_mean_what_they_do_in_prometheus),
        cmocka_unit_test(patterns_that_prometheus_rejects_are_rejected),
        cmocka_unit_test(thousands_of_alternatives_match),
        cmocka_unit_test(groups_are_found_by_number_and_name),
        cmocka_unit_test(a_literal_matches_only_itself),
        cmocka_unit_test(too_much_work_is_an_error_and_not_a_miss),
        cmocka_unit_test(selectors_read_a_missing_label_as_empty),
        cmocka_unit_test(people_read_the_name_first_where_promql_allows_it),
        cmocka_unit_test(a_batch_puts_samples_in_order),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
