#include "freshet/wire/exposition.h"

#include "wire.h"

static struct arena arena;

TEST(help_and_values_are_escaped)
{
    struct buffer out = {0};
    exposition_family(&out, TEXT("a:b"), EXPOSITION_GAUGE, TEXT("\"x\"\\\n"));
    struct exposition_series series = {.name = TEXT("a:b")};
    exposition_sample(&out, &series, 1);
    series.labels = LABELS(&arena, "__name__", "other", "c", "é\"\\\n\xff.");
    exposition_sample(&out, &series, 0.5);
    assert_output(&out, "# HELP a:b \"x\"\\\\\\n\n"
                        "# TYPE a:b gauge\n"
                        "a:b 1\n"
                        "a:b{c=\"é\\\"\\\\\\n\xef\xbf\xbd.\"} 0.5\n");
}

TEST(names_become_plain_and_stay_distinct)
{
    const struct exposition_series series = {
        .name = TEXT("1.x"),
        .labels =
            LABELS(&arena, "a.b", "1", "a:b", "2", "a_b", "3", "signal", "4", "__name_.", "5"),
        .extra = &(struct label){TEXT("signal"), TEXT("s")},
        .extra_count = 1,
    };
    struct buffer out = {0};
    exposition_sample(&out, &series, 1);
    assert_output(&out, "_1_x{signal=\"s\",exported___name__=\"5\",exported_a_b=\"1\","
                        "exported_exported_a_b=\"2\",a_b=\"3\",exported_signal=\"4\"} 1\n");
}

TEST(buckets_are_cumulative)
{
    const struct exposition_histogram histogram = {(double[]){0.5, 1}, (uint64_t[]){1, 0, 2}, 2,
                                                   7.25};
    struct buffer out = {0};
    exposition_histogram(&out, &(struct exposition_series){.name = TEXT("h")}, &histogram);
    assert_output(&out, "h_bucket{le=\"0.5\"} 1\nh_bucket{le=\"1\"} 1\nh_bucket{le=\"+Inf\"} 3\n"
                        "h_sum 7.25\nh_count 3\n");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(help_and_values_are_escaped),
        cmocka_unit_test(names_become_plain_and_stay_distinct),
        cmocka_unit_test(buckets_are_cumulative),
    };
    int failures = cmocka_run_group_tests(tests, NULL, NULL);
    arena_free(&arena);
    return failures;
}
