#include "freshet/wire/grpc.h"

#include "wire.h"

static struct arena arena;
static struct error error;

static void assert_bytes(struct buffer *out, struct text expected)
{
    assert_int_equal(out->length, expected.length);
    assert_memory_equal(out->data, expected.data, expected.length);
    buffer_free(out);
}

TEST(a_message_is_given_only_when_whole)
{
    const struct text stream = TEXT("\0\0\0\0\3abc\0\0");
    struct text message = {0};
    size_t size;
    for (size_t length = 0; length <= stream.length; length++) {
        assert_true(
            grpc_next_message((struct text){stream.data, length}, 3, &message, &size, &error));
        assert_int_equal(size, length < 8 ? 0 : 8);
    }
    assert_true(text_is(message, "abc"));
}

TEST(a_bad_prefix_is_refused_at_once)
{
    struct text message;
    size_t size;
    assert_false(grpc_next_message(TEXT("\0\xff\xff\xff\xff"), 3, &message, &size, &error));
    assert_error(&error, ERROR_TOO_LARGE, "4294967295 bytes");
    assert_false(grpc_next_message(TEXT("\1\0\0\0\0"), 3, &message, &size, &error));
    assert_error(&error, ERROR_UNSUPPORTED, "compressed");
    assert_false(grpc_next_message(TEXT("GET /"), 3, &message, &size, &error));
    assert_error(&error, ERROR_INVALID, "flag");
}

TEST(a_timeout_is_digits_and_a_unit)
{
    const struct {
        const char *value;
        millis timeout;
    } cases[] = {
        {"99999999H", 99999999 * HOUR},
        {"2M", 2 * MINUTE},
        {"3S", 3 * SECOND},
        {"0m", 0},
        {"1001u", 2},
        {"2000000n", 2},
    };
    millis timeout;
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        assert_true(grpc_parse_timeout(text_of(cases[i].value), &timeout, &error));
        assert_int_equal(timeout, cases[i].timeout);
    }
    const char *const bad[] = {"", "S", "3", "3s", "-3S", "3SS", "123456789S"};
    for (size_t i = 0; i < COUNT_OF(bad); i++) {
        assert_false(grpc_parse_timeout(text_of(bad[i]), &timeout, &error));
    }
}

TEST(requests_become_plain_texts)
{
    const struct text message = TEXT("\n\x18"
                                     "\n\1x\x12\2ns"
                                     "\x1a\6\n\1k\x12\0011"
                                     "\x1a\7\n\1k\x12\0022\0"
                                     "\x12\1m");
    struct scaler_request request;
    REQUIRE(grpc_decode_metrics_request(&arena, message, &request, &error));
    assert_string_equal(request.name.data, "x");
    assert_string_equal(request.namespace_name.data, "ns");
    assert_string_equal(request.metric_name.data, "m");
    const struct text *value = grpc_metadata(&request, "k");
    REQUIRE(value && text_equal(*value, TEXT("2\0")));
    assert_null(grpc_metadata(&request, "query"));

    for (size_t length = 1; length < 26; length++) {
        assert_false(grpc_decode_metrics_request(&arena, (struct text){message.data, length},
                                                 &request, &error));
    }
    assert_false(grpc_decode_object_ref(&arena, TEXT("\n\1\xff"), &request, &error));
    assert_error(&error, ERROR_INVALID, "UTF-8");
}

TEST(responses_have_both_forms_of_a_number)
{
    const struct text half = TEXT("\0\0\0\0\x10\n\x0e\n\1m\x10\1\x19\0\0\0\0\0\0\xe0\x3f");
    struct buffer out = {0};
    grpc_encode_metric_value(&out, TEXT("m"), 0.5);
    assert_bytes(&out, half);
    grpc_encode_metric_spec(&out, TEXT("m"), 0.5);
    assert_bytes(&out, half);
    grpc_encode_is_active(&out, false);
    grpc_encode_is_active(&out, true);
    assert_bytes(&out, TEXT("\0\0\0\0\0\0\0\0\0\2\x08\1"));
    grpc_encode_metric_value(&out, TEXT(""), 0x1p100);
    assert_bytes(
        &out,
        TEXT("\0\0\0\0\x15\n\x13\x10\x80\x80\x80\x80\x80\x80\x80\x80\x40\x19\0\0\0\0\0\0\x30\x46"));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_message_is_given_only_when_whole),
        cmocka_unit_test(a_bad_prefix_is_refused_at_once),
        cmocka_unit_test(a_timeout_is_digits_and_a_unit),
        cmocka_unit_test(requests_become_plain_texts),
        cmocka_unit_test(responses_have_both_forms_of_a_number),
    };
    int failures = cmocka_run_group_tests(tests, NULL, NULL);
    arena_free(&arena);
    return failures;
}
