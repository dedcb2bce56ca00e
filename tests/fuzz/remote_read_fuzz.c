/* Tries each input as it is, and inside the snappy, checksums and protobuf that would stop it. */
#include "freshet/wire/remote_read.h"

#include "../../src/wire/compression.h"
#include "../../src/wire/fields.h"
#include "../../src/wire/frame.h"
#include "wire_fuzz.h"

static size_t count_samples(const struct batch *batch)
{
    size_t count = 0;
    ARRAY_EACH(series, &batch->series) {
        count += series->samples.count;
    }
    return count;
}

static bool decode(const char *type, struct text body, size_t keep_last, struct batch *batch)
{
    const struct remote_read_options options = {.max_size = FUZZ_MAX_SIZE, .keep_last = keep_last};
    size_t histograms;
    struct error error;
    return remote_read_decode_reply(text_of(type), body, &options, batch, &histograms, &error);
}

/* A series that is read can be sent on without loss. */
static void check_round_trip(struct batch *batch)
{
    struct buffer body = {0};
    struct batch again = {0};
    remote_read_encode_reply(&body, batch, 1, REMOTE_READ_STREAMED);
    fuzz_require(decode(REMOTE_READ_STREAMED_CONTENT_TYPE, buffer_text(&body), 0, &again));
    fuzz_require(again.series.count == 1 && count_samples(&again) == count_samples(batch));
    fuzz_require(memcmp(again.series.items[0].samples.items, batch->series.items[0].samples.items,
                        count_samples(batch) * sizeof(struct sample)) == 0);
    batch_free(&again);
    buffer_free(&body);
}

static void try_reply(const char *type, struct text body)
{
    struct batch batch = {0};
    bool is_decoded = decode(type, body, body.length % 3, &batch);
    if (batch.series.count == 1) {
        check_round_trip(&batch);
    }
    fuzz_check_batch(&batch, is_decoded);
}

static void try_frame(struct text message)
{
    struct framing framing;
    struct buffer body = {0};
    framing_init(&framing);
    frame_add(&framing, &body, message);
    try_reply(REMOTE_READ_STREAMED_CONTENT_TYPE, buffer_text(&body));
    buffer_free(&body);
}

/* Replaces the buffer by `head`, which ends in a tag, and the old bytes as that field's value. */
static void wrap(struct buffer *message, struct text head)
{
    struct buffer outer = {0};
    buffer_add(&outer, head);
    varint_add(&outer, message->length);
    buffer_add(&outer, buffer_text(message));
    buffer_free(message);
    *message = outer;
}

static void try_chunk(struct text data)
{
    struct buffer message = {0};
    buffer_add(&message, data);
    wrap(&message, TEXT("\x18\x01\x22")); /* Chunk: type XOR, data */
    wrap(&message, TEXT("\x12"));         /* ChunkedSeries: chunks */
    wrap(&message, TEXT("\x0a"));         /* ChunkedReadResponse: chunked_series */
    try_frame(buffer_text(&message));
    buffer_free(&message);
}

static void try_snappy(struct text body)
{
    try_reply(REMOTE_READ_CONTENT_TYPE, body);
    struct remote_read_request request;
    struct error error;
    if (remote_read_decode_request(body, FUZZ_MAX_SIZE, &request, &error)) {
        remote_read_request_free(&request);
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    const struct text input = {(const char *)data, size};
    try_reply(REMOTE_READ_STREAMED_CONTENT_TYPE, input);
    try_frame(input);
    try_chunk(input);
    try_snappy(input);

    struct buffer compressed = {0};
    compression_shrink(&compressed, input);
    try_snappy(buffer_text(&compressed));
    buffer_free(&compressed);
    return 0;
}
