#include "freshet/base/memory.h"
#include "freshet/base/number.h"
#include "freshet/base/table.h"
#include "freshet/base/time.h"

#include "unit.h"

#include <math.h>

static void assert_written(struct buffer *out, const char *expected)
{
    assert_string_equal(buffer_text(out).data, expected);
    buffer_free(out);
}

TEST(numbers_read_back_exactly)
{
    static const struct {
        double value;
        const char *text;
    } cases[] = {{12, "12"},   {-0.5, "-0.5"},      {0.1 + 0.2, "0.30000000000000004"},
                 {NAN, "NaN"}, {-INFINITY, "-Inf"}, {1e300, "1e+300"}};
    struct buffer out = {0};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        number_write(&out, cases[i].value);
        assert_written(&out, cases[i].text);
    }
    uint64_t seed = 1;
    for (int i = 0; i < 20000; i++) {
        double value =
            (double)random_below(&seed, 1 << 30) / (double)(1 + random_below(&seed, 999));
        double parsed;
        number_write(&out, value);
        REQUIRE(number_parse(buffer_text(&out), &parsed) && parsed == value);
        buffer_free(&out);
    }
    double ignored;
    assert_false(number_parse(TEXT("1,5"), &ignored));
    assert_false(number_parse(TEXT("1e999"), &ignored));
}

TEST(durations_are_spelled_as_in_prometheus)
{
    millis duration;
    assert_true(time_parse_duration(TEXT("1m30s5ms"), &duration));
    assert_int_equal(duration, 90005);
    assert_string_equal(time_describe(duration).text, "1m30s5ms");
    static const char *const wrong[] = {"", "5", "1.5s", "1s1m", "1m1m", "-1s", "99999999999999y"};
    for (size_t i = 0; i < COUNT_OF(wrong); i++) {
        assert_false(time_parse_duration(text_of(wrong[i]), &duration));
    }
}

TEST(instants_come_in_both_forms)
{
    static const char *const same[] = {"2027-01-02T06:39:22.25Z", "2027-01-02T07:39:22.250+01:00",
                                       "1798871962.25"};
    millis time;
    for (size_t i = 0; i < COUNT_OF(same); i++) {
        assert_true(time_parse_instant(text_of(same[i]), &time));
        struct buffer out = {0};
        time_write_seconds(&out, time);
        assert_written(&out, "1798871962.25");
    }
    assert_false(time_parse_instant(TEXT("2027-02-30T00:00:00Z"), &time));
    assert_false(time_parse_instant(TEXT("2027-01-02T06:39:22"), &time));
    assert_false(time_parse_instant(TEXT("NaN"), &time));
}

TEST(quoting_keeps_any_bytes_inside_the_string)
{
    struct buffer out = {0};
    buffer_add_quoted(&out, TEXT("a\"\\\n\0é\xff\xed\xa0"));
    assert_written(&out, "\"a\\\"\\\\\\n\\u0000é\\ufffd\\ufffd\\ufffd\"");
}

TEST(a_table_finds_its_entries_while_it_grows_and_shrinks)
{
    static struct table_entry entries[3000];
    struct table table = {0};
    for (size_t i = 0; i < COUNT_OF(entries); i++) {
        table_add(&table, &entries[i], i * 0x9e3779b97f4a7c15U);
    }
    size_t walked = 0;
    for (struct table_entry *at = table_next(&table, NULL); at; at = table_next(&table, at)) {
        walked++;
    }
    assert_int_equal(walked, COUNT_OF(entries));
    for (size_t i = 0; i < COUNT_OF(entries); i++) {
        assert_ptr_equal(table_find(&table, entries[i].hash), &entries[i]);
        table_remove(&table, &entries[i]);
        assert_null(table_find(&table, entries[i].hash));
    }
    assert_true(table.capacity <= 8);
    table_free(&table, NULL);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(numbers_read_back_exactly),
        cmocka_unit_test(durations_are_spelled_as_in_prometheus),
        cmocka_unit_test(instants_come_in_both_forms),
        cmocka_unit_test(quoting_keeps_any_bytes_inside_the_string),
        cmocka_unit_test(a_table_finds_its_entries_while_it_grows_and_shrinks),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
