/* Tries each input as a run of gRPC messages, as the content of one, and as a timeout. */
#include "freshet/wire/grpc.h"

#include "wire_fuzz.h"

static void check_request(const struct scaler_request *request)
{
    fuzz_require(text_is_utf8(request->name) && text_is_utf8(request->metric_name));
    ARRAY_EACH(entry, &request->metadata) {
        fuzz_require(text_is_utf8(entry->value) && entry->value.data[entry->value.length] == '\0');
    }
}

static void try_message(struct text message)
{
    struct arena arena = {0};
    struct scaler_request request;
    struct error error;
    if (grpc_decode_object_ref(&arena, message, &request, &error)) {
        check_request(&request);
    }
    if (grpc_decode_metrics_request(&arena, message, &request, &error)) {
        check_request(&request);
    }
    arena_free(&arena);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct text rest = {(const char *)data, size};
    try_message(rest);

    struct text message;
    size_t taken;
    struct error error;
    millis timeout;
    if (grpc_parse_timeout(rest, &timeout, &error)) {
        fuzz_require(timeout >= 0 && timeout < TIME_MAX);
    }
    while (grpc_next_message(rest, FUZZ_MAX_SIZE, &message, &taken, &error) && taken > 0) {
        fuzz_require(taken <= rest.length);
        try_message(message);
        rest = (struct text){rest.data + taken, rest.length - taken};
    }
    return 0;
}
