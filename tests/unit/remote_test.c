#include "freshet/wire/remote_read.h"
#include "freshet/wire/remote_write.h"

#include "../../src/wire/compression.h"
#include "../../src/wire/fields.h"
#include "../../src/wire/frame.h"
#include "../../src/wire/xor.h"
#include "wire.h"

#define LIMIT ((size_t)16 << 20)

static const enum remote_read_format formats[] = {REMOTE_READ_SAMPLES, REMOTE_READ_STREAMED};
static const struct remote_read_options usual = {.max_size = LIMIT};

static struct arena arena;
static struct error error;
static size_t histograms;

static struct text join(struct text a, struct text b)
{
    char *joined = arena_alloc(&arena, a.length + b.length, 1);
    memcpy(mempcpy(joined, a.data, a.length), b.data, b.length);
    return (struct text){joined, a.length + b.length};
}

static struct text keep(struct buffer *buffer)
{
    struct text kept = arena_copy(&arena, buffer_text(buffer));
    buffer_free(buffer);
    return kept;
}

static struct text field(unsigned number, struct text value)
{
    struct buffer out = {0};
    varint_add(&out, FIELD_BYTES(number));
    varint_add(&out, value.length);
    buffer_add(&out, value);
    return keep(&out);
}

static struct text label(const char *name, const char *value)
{
    return field(1, join(field(1, text_of(name)), field(2, text_of(value))));
}

/* With the value 2. */
static struct text sample_at(millis time)
{
    struct buffer out = {0};
    buffer_add(&out, TEXT("\x09\0\0\0\0\0\0\0\x40\x10"));
    varint_add(&out, (uint64_t)time);
    return field(2, keep(&out));
}

static struct text snappy(struct text plain)
{
    struct buffer out = {0};
    compression_shrink(&out, plain);
    return keep(&out);
}

static struct text frame(struct text message)
{
    struct framing framing;
    struct buffer out = {0};
    framing_init(&framing);
    frame_add(&framing, &out, message);
    return keep(&out);
}

static struct text chunk_frame(const char *name, char type, struct sample first,
                               struct sample second)
{
    struct buffer data = {0};
    xor_encode(&data, (struct samples){(struct sample[]){first, second}, 2});
    struct text chunk =
        join((struct text){(char[]){FIELD_VARINT(3), type}, 2}, field(4, keep(&data)));
    return frame(field(1, join(label("__name__", name), field(2, chunk))));
}

static struct text typed_frame(const char *name, char type)
{
    return chunk_frame(name, type, (struct sample){1, 1}, (struct sample){2, 2});
}

static bool decode(enum remote_read_format format, struct text body,
                   struct remote_read_options options, struct batch *batch)
{
    struct text type = format == REMOTE_READ_STREAMED ? TEXT(REMOTE_READ_STREAMED_CONTENT_TYPE)
                                                      : TEXT(REMOTE_READ_CONTENT_TYPE);
    bool is_decoded = remote_read_decode_reply(type, body, &options, batch, &histograms, &error);
    assert_true(is_decoded || batch->series.count == 0);
    return is_decoded;
}

static struct text encode(enum remote_read_format format, struct batch *results, size_t count)
{
    struct buffer out = {0};
    remote_read_encode_reply(&out, results, count, format);
    return keep(&out);
}

static struct sample random_successor(uint64_t *seed, struct sample last, millis *gap)
{
    /* The edges of each width of a delta of deltas. */
    static const millis changes[] = {0, 0, 1, 8191, 8192, 8193, 65536, 65537, 524288, 524289, DAY};
    millis change = changes[random_below(seed, COUNT_OF(changes))];
    *gap += *gap > change && random_below(seed, 2) ? -change : change;
    struct sample next = {last.time + *gap, last.value};
    int64_t kind = random_below(seed, 5);
    if (kind == 0) {
        random_below(seed, 1);
        memcpy(&next.value, seed, sizeof next.value);
    } else if (kind == 1) {
        next.value = (double)random_below(seed, 100);
    }
    return kind == 2 ? sample_marker(next.time) : next;
}

static void add_random_series(struct batch *batch, uint64_t *seed, size_t count)
{
    struct sample_list samples = {0};
    struct sample sample = {.time = random_below(seed, 1000 * DAY) - 500 * DAY};
    for (millis gap = 1; samples.count < count; sample = random_successor(seed, sample, &gap)) {
        ARRAY_PUSH(&samples, sample);
    }
    const char *id =
        arena_printf(&arena, "é%0*zu", (int)random_below(seed, 300), batch->series.count);
    batch_add(batch, LABELS(&arena, "__name__", "x", "id", id), samples.items, count);
    ARRAY_FREE(&samples);
}

TEST(replies_read_back_to_the_bit)
{
    uint64_t seed = 1;
    struct batch sent = {0};
    for (size_t count = 1; count < 260; count++) {
        add_random_series(&sent, &seed, count);
    }
    add_random_series(&sent, &seed, 50000); /* more than one frame */
    for (size_t i = 0; i < COUNT_OF(formats); i++) {
        struct batch got = {0};
        REQUIRE(decode(formats[i], encode(formats[i], &sent, 1), usual, &got));
        REQUIRE(got.series.count == sent.series.count);
        for (size_t j = 0; j < got.series.count; j++) {
            const struct batch_series *a = &sent.series.items[j];
            const struct batch_series *b = &got.series.items[j];
            assert_true(j == 0 || labels_compare(b[-1].labels, b->labels) < 0);
            assert_true(labels_equal(a->labels, b->labels));
            assert_int_equal(a->samples.count, b->samples.count);
            assert_memory_equal(a->samples.items, b->samples.items,
                                a->samples.count * sizeof(struct sample));
        }
        batch_free(&got);
    }
    batch_free(&sent);
}

TEST(the_checksum_is_crc32c)
{
    assert_memory_equal(frame(TEXT("123456789")).data, "\x09\xe3\x06\x92\x83", 5);
}

TEST(a_cut_reply_fails)
{
    uint64_t seed = 2;
    struct batch sent = {0};
    add_random_series(&sent, &seed, 130);
    for (size_t i = 0; i < COUNT_OF(formats); i++) {
        struct text body = encode(formats[i], &sent, 1);
        for (size_t length = 1; length < body.length; length++) {
            struct batch got = {0};
            assert_false(decode(formats[i], (struct text){body.data, length}, usual, &got));
            assert_int_equal(error.kind, ERROR_UPSTREAM);
        }
    }
    struct buffer chunk = {0};
    struct sample_list samples = {0};
    xor_encode(&chunk, sent.series.items[0].samples);
    for (size_t length = 0; length < chunk.length; length++) {
        assert_false(xor_decode((struct text){chunk.data, length}, &samples));
    }
    ARRAY_FREE(&samples);
    buffer_free(&chunk);
    batch_free(&sent);
}

TEST(any_flipped_bit_of_a_stream_fails)
{
    struct text body = join(typed_frame("a", 1), typed_frame("b", 1));
    for (size_t bit = 0; bit < 8 * body.length; bit++) {
        struct text copy = arena_copy(&arena, body);
        ((uint8_t *)copy.data)[bit / 8] ^= 1U << bit % 8;
        struct batch got = {0};
        assert_false(decode(REMOTE_READ_STREAMED, copy, usual, &got));
    }
}

TEST(text_in_place_of_data_is_quoted)
{
    struct batch got = {0};
    const struct text complaint = TEXT("context deadline exceeded\n");
    assert_false(decode(REMOTE_READ_STREAMED, join(typed_frame("a", 1), complaint), usual, &got));
    assert_error(&error, ERROR_UPSTREAM, "an error: context deadline exceeded");
    assert_false(decode(REMOTE_READ_SAMPLES, complaint, usual, &got));
    assert_error(&error, ERROR_UPSTREAM, "context deadline exceeded");
    assert_false(remote_read_decode_reply(TEXT("text/html"), TEXT("<h1>Log in"), &usual, &got,
                                          &histograms, &error));
    assert_error(&error, ERROR_UPSTREAM, "text/html, not protobuf: <h1>Log in");
}

TEST(no_series_is_dropped_in_silence)
{
    struct batch got = {0};
    assert_false(
        decode(REMOTE_READ_STREAMED, join(typed_frame("a", 1), typed_frame("b", 4)), usual, &got));
    assert_error(&error, ERROR_UNSUPPORTED, "type 4");

    struct text mixed = join(typed_frame("a", 2), typed_frame("a", 1));
    assert_true(decode(REMOTE_READ_STREAMED, join(mixed, typed_frame("b", 3)), usual, &got));
    assert_batch(&got, "a 1@1 2@2;");
    assert_int_equal(histograms, 1);

    struct text series =
        join(field(1, join(label("a", "1"), field(4, TEXT("")))), field(1, label("a", "2")));
    assert_true(decode(REMOTE_READ_SAMPLES, snappy(field(1, series)), usual, &got));
    assert_batch(&got, "");
    assert_int_equal(histograms, 1);
}

TEST(the_newest_samples_are_kept_across_overlapping_frames)
{
    struct text body = join(chunk_frame("a", 1, (struct sample){2, 2}, sample_marker(9)),
                            chunk_frame("a", 1, (struct sample){1, 1}, (struct sample){5, 5}));
    struct batch got = {0};
    assert_true(
        decode(REMOTE_READ_STREAMED, body, (struct remote_read_options){LIMIT, 2, 0}, &got));
    assert_batch(&got, "a 5@5 marker@9;");
}

TEST(replies_are_held_to_their_limits)
{
    struct sample flat[1000];
    for (size_t i = 0; i < COUNT_OF(flat); i++) {
        flat[i] = (struct sample){(millis)i, 1};
    }
    struct batch sent[2] = {0};
    struct batch got = {0};
    batch_add(&sent[1], LABELS(&arena, "a", "b"), flat, COUNT_OF(flat));
    struct text dense = encode(REMOTE_READ_STREAMED, sent, 2);
    assert_false(decode(REMOTE_READ_STREAMED, dense,
                        (struct remote_read_options){.max_size = sizeof flat - 1}, &got));
    assert_error(&error, ERROR_TOO_LARGE, "999 samples");
    assert_true(decode(REMOTE_READ_STREAMED, dense,
                       (struct remote_read_options){.max_size = sizeof flat}, &got));
    batch_free(&got);

    assert_false(decode(REMOTE_READ_SAMPLES, TEXT("\xff\xff\xff\xff\x0f"), usual, &got));
    assert_error(&error, ERROR_TOO_LARGE, "4294967295 bytes");
    assert_false(decode(REMOTE_READ_SAMPLES, encode(REMOTE_READ_SAMPLES, sent, 2),
                        (struct remote_read_options){LIMIT, 0, 3}, &got));
    assert_error(&error, ERROR_UPSTREAM, "2 results for 3 queries");
    batch_free(&sent[1]);
}

static bool pass_request(struct matcher matcher, size_t count, enum remote_read_format format,
                         struct remote_read_request *request)
{
    struct remote_read_query *queries = arena_alloc(&arena, count, sizeof *queries);
    for (size_t i = 0; i < count; i++) {
        queries[i] = (struct remote_read_query){{&matcher, 1, 1}, INT64_MIN, (millis)i};
    }
    struct buffer body = {0};
    remote_read_encode_request(&body, queries, count, format);
    return remote_read_decode_request(keep(&body), LIMIT, request, &error);
}

TEST(requests_read_back_with_compiled_patterns)
{
    const struct matcher matcher = {MATCH_NOT_REGEX, TEXT("job"), TEXT("a|b"), NULL};
    for (size_t i = 0; i < COUNT_OF(formats); i++) {
        struct remote_read_request request;
        REQUIRE(pass_request(matcher, 2, formats[i], &request) && request.queries.count == 2);
        assert_int_equal(request.format, formats[i]);
        const struct remote_read_query *query = &request.queries.items[1];
        assert_true(query->start == TIME_MIN && query->end == 1);
        bool matches;
        assert_true(selector_test(&query->selector, LABELS(&arena, "job", "b"), &matches, &error));
        assert_false(matches);
        remote_read_request_free(&request);
    }
}

TEST(bad_requests_name_their_fault)
{
    struct remote_read_request request;
    struct matcher matcher = {MATCH_REGEX, TEXT("job"), TEXT("a"), NULL};
    assert_false(
        pass_request(matcher, REMOTE_READ_MAX_MATCHERS + 1, REMOTE_READ_SAMPLES, &request));
    assert_error(&error, ERROR_TOO_LARGE, "1000 matchers");
    matcher.value = TEXT("\xff");
    assert_false(pass_request(matcher, 1, REMOTE_READ_SAMPLES, &request));
    assert_error(&error, ERROR_INVALID, "UTF-8");
    assert_false(remote_read_decode_request(snappy(field(1, field(3, TEXT("\x08\x04")))), LIMIT,
                                            &request, &error));
    assert_error(&error, ERROR_INVALID, "unknown type 4");
    assert_false(remote_read_decode_request(snappy(TEXT("\x10\x07")), LIMIT, &request, &error));
    assert_error(&error, ERROR_INVALID, "accepts neither");
}

static bool write_series(const char *content_type, struct text series, struct batch *batch)
{
    struct text first = field(1, join(label("__name__", "first"), sample_at(1)));
    struct text body = snappy(join(join(first, field(3, TEXT("metadata"))), field(1, series)));
    return remote_write_decode(text_of(content_type), body, LIMIT, batch, &error);
}

TEST(writes_are_put_in_order)
{
    struct text labels = join(join(label("b", "2"), label("c", "")), label("a", "1"));
    struct text series = join(join(sample_at(5), labels), join(field(3, TEXT("")), sample_at(-3)));
    struct batch got = {0};
    assert_true(
        write_series("application/x-protobuf; proto=\"prometheus.WriteRequest\"", series, &got));
    assert_batch(&got, "first 2@1; {a=\"1\", b=\"2\"} 2@-3 2@5;");
    assert_false(
        write_series("application/x-protobuf;Proto=io.prometheus.write.v2.Request", series, &got));
    assert_error(&error, ERROR_UNSUPPORTED, "only remote write 1.0");
}

TEST(one_bad_series_fails_a_whole_write)
{
    const struct {
        struct text series;
        const char *cause;
    } cases[] = {
        {join(label("a", "1"), label("a", "2")), "\"a\" twice"},
        {label("", "1"), "without a name"},
        {label("a", "long enough \xc3 for whole words"), "\"a\" is not UTF-8"},
        {label("\xff", "1"), "name of a label is not UTF-8"},
        {sample_at(INT64_MIN), "milliseconds"},
        {sample_at(1798871230123000000), "milliseconds"},
        {field(2, TEXT("\x08\x01")), "wrong type"},
        {field(2, TEXT("\x09\x01")), "a sample is not valid protobuf"},
        {TEXT("\x0a\x7f"), "a series is not valid protobuf"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct batch got = {0};
        assert_false(write_series(NULL, cases[i].series, &got));
        assert_error(&error, ERROR_INVALID, cases[i].cause);
        assert_batch(&got, "");
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(replies_read_back_to_the_bit),
        cmocka_unit_test(the_checksum_is_crc32c),
        cmocka_unit_test(a_cut_reply_fails),
        cmocka_unit_test(any_flipped_bit_of_a_stream_fails),
        cmocka_unit_test(text_in_place_of_data_is_quoted),
        cmocka_unit_test(no_series_is_dropped_in_silence),
        cmocka_unit_test(the_newest_samples_are_kept_across_overlapping_frames),
        cmocka_unit_test(replies_are_held_to_their_limits),
        cmocka_unit_test(requests_read_back_with_compiled_patterns),
        cmocka_unit_test(bad_requests_name_their_fault),
        cmocka_unit_test(writes_are_put_in_order),
        cmocka_unit_test(one_bad_series_fails_a_whole_write),
    };
    int failures = cmocka_run_group_tests(tests, NULL, NULL);
    arena_free(&arena);
    return failures;
}
