#include "freshet/wire/form.h"

#include "wire.h"

static struct arena arena;
static struct error error;

static void assert_field(const struct form *form, const char *name, struct text expected)
{
    const struct text *value = form_get(form, name);
    REQUIRE(value && text_equal(*value, expected) && value->data[value->length] == '\0');
}

TEST(names_and_values_are_decoded)
{
    struct form form = {0};
    assert_true(form_decode(&arena, TEXT("q=a+%2b%00=b&&flag&match%5B%5D=1&"), &form, &error));
    assert_true(form_decode(&arena, TEXT("match[]=2&q=later"), &form, &error));
    assert_field(&form, "q", TEXT("a +\0=b"));
    assert_field(&form, "flag", TEXT(""));
    assert_null(form_get(&form, "time"));
    struct texts all = form_get_all(&arena, &form, "match[]");
    REQUIRE(all.count == 2 && text_is(all.items[0], "1") && text_is(all.items[1], "2"));
}

TEST(bad_escapes_are_refused)
{
    static const char *const cases[] = {"a=%", "a=%4", "a=%4&b", "%zz=1", "a=1%%202", "%4=1"};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        assert_false(form_decode(&arena, text_of(cases[i]), &(struct form){0}, &error));
        assert_error(&error, ERROR_INVALID, "%25");
    }
}

TEST(the_number_of_fields_is_limited)
{
    struct form form = {0};
    for (int i = 0; i < FORM_MAX_FIELDS; i++) {
        assert_true(form_decode(&arena, TEXT("a"), &form, &error));
    }
    assert_false(form_decode(&arena, TEXT("a"), &form, &error));
    assert_error(&error, ERROR_INVALID, "10000 parameters");
}

TEST(every_byte_survives_encoding)
{
    char bytes[256];
    for (size_t i = 0; i < sizeof bytes; i++) {
        bytes[i] = (char)i;
    }
    struct buffer out = {0};
    struct form form = {0};
    form_encode(&out, TEXT("a&="), (struct text){bytes, sizeof bytes});
    assert_true(form_decode(&arena, buffer_text(&out), &form, &error));
    assert_field(&form, "a&=", (struct text){bytes, sizeof bytes});
    buffer_clear(&out);

    buffer_add(&out, TEXT("/path?"));
    form_encode(&out, TEXT("a"), TEXT("b c?"));
    form_encode(&out, TEXT("d"), TEXT(""));
    assert_output(&out, "/path?a=b%20c%3F&d=");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(names_and_values_are_decoded),
        cmocka_unit_test(bad_escapes_are_refused),
        cmocka_unit_test(the_number_of_fields_is_limited),
        cmocka_unit_test(every_byte_survives_encoding),
    };
    int failures = cmocka_run_group_tests(tests, NULL, NULL);
    arena_free(&arena);
    return failures;
}
