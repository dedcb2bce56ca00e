/* Tries each input as a body, as the protobuf inside one, and as a content type. */
#include "freshet/wire/remote_write.h"

#include "../../src/wire/compression.h"
#include "wire_fuzz.h"

static void try_request(struct text content_type, struct text body)
{
    struct batch batch = {0};
    struct error error;
    fuzz_check_batch(&batch,
                     remote_write_decode(content_type, body, FUZZ_MAX_SIZE, &batch, &error));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    const struct text input = {(const char *)data, size};
    try_request(input, input);

    struct buffer compressed = {0};
    compression_shrink(&compressed, input);
    try_request(TEXT("application/x-protobuf"), buffer_text(&compressed));
    buffer_free(&compressed);
    return 0;
}
