/* Tries each input as a reply of the query API, and as each of the parts of one. */
#include "freshet/base/memory.h"
#include "freshet/wire/query_decode.h"
#include "freshet/wire/query_edit.h"

#include "wire_fuzz.h"

#define DATA "{\"status\":\"success\",\"data\":"
#define RESULT(type) DATA "{\"resultType\":\"" type "\",\"result\":["

static const struct {
    const char *before;
    const char *after;
} surroundings[] = {
    {DATA, "}"},
    {RESULT("scalar"), "]}}"},
    {RESULT("vector"), "]}}"},
    {RESULT("vector") "{\"value\":[1,\"2\"],\"metric\":{\"a\":\"", "\"}}]}}"},
    {RESULT("matrix") "{\"metric\":{},\"values\":[[1,\"2\"],", "]}]}}"},
};

/* What an edit has written can be edited again. */
static void try_edits(struct text body)
{
    static const struct metric_metadata entry = {"a", "gauge", "b"};
    const struct labels set = {0};
    const struct texts strings = {.items = &TEXT("a"), .count = 1};
    struct buffer out = {0};
    struct buffer again = {0};
    struct error error;
    if (query_edit_add_series(&out, body, &set, 1, &error)) {
        fuzz_require(query_edit_add_series(&again, buffer_text(&out), &set, 1, &error));
        buffer_clear(&out);
    }
    if (query_edit_add_strings(&out, body, &strings, &error)) {
        fuzz_require(query_edit_add_strings(&again, buffer_text(&out), &strings, &error));
        buffer_clear(&out);
    }
    if (query_edit_add_metadata(&out, body, &entry, 1, &error)) {
        fuzz_require(query_edit_add_metadata(&again, buffer_text(&out), &entry, 1, &error));
        buffer_clear(&out);
    }
    fuzz_require(out.length == 0);
    if (query_edit_stamp(&out, body, SECOND, MINUTE, &error)) {
        struct query_summary summary;
        fuzz_require(query_decode_summary(buffer_text(&out), &summary, &error));
        fuzz_require(summary.has_value && summary.time == SECOND);
    }
    buffer_free(&out);
    buffer_free(&again);
}

static void try_reply(struct text body)
{
    const struct query_decode_options options = {.nan_is_marker = true,
                                                 .keep_last = body.length % 3};
    struct batch batch = {0};
    size_t histograms;
    struct error error;
    fuzz_check_batch(&batch, query_decode_batch(body, &options, &batch, &histograms, &error));
    const struct body_excerpt excerpt = query_decode_excerpt(body);
    fuzz_require(text_is_utf8(text_of(excerpt.text)) && !strchr(excerpt.text, '\n'));
    try_edits(body);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    const struct text input = {(const char *)data, size};
    try_reply(input);
    for (size_t i = 0; i < COUNT_OF(surroundings); i++) {
        struct buffer body = {0};
        buffer_add_string(&body, surroundings[i].before);
        buffer_add(&body, input);
        buffer_add_string(&body, surroundings[i].after);
        try_reply(buffer_text(&body));
        buffer_free(&body);
    }
    return 0;
}
