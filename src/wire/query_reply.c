#include "query_reply.h"

#include "freshet/wire/query_decode.h"

static struct text read_first_warning(struct json_reader *reader)
{
    struct text first = TEXT("");
    if (json_reader_null(reader)) {
        return first;
    }
    json_reader_enter_array(reader);
    while (json_reader_item(reader)) {
        struct text warning = json_reader_skip(reader);
        first = first.length ? first : warning;
    }
    return first;
}

static bool fail_reply(const char *cause, struct text body, struct error *error)
{
    return FAIL(error, ERROR_UPSTREAM, "the upstream's reply %s: %s", cause,
                query_decode_excerpt(body).text);
}

bool query_reply_read(struct arena *arena, struct text body, query_data_reader *read_data,
                      void *context, struct text *doubt, struct error *error)
{
    struct json_reader reader = {.rest = body, .arena = arena};
    if (json_reader_peek(&reader) != '{') {
        return fail_reply(json_reader_peek(&reader) == '<' ? "is an HTML page"
                                                           : "is not a JSON object",
                          body, error);
    }
    struct text status = TEXT("");
    struct text warning = TEXT("");
    bool is_partial = false;
    bool has_data = false;
    bool is_data_sound = true;
    json_reader_enter_object(&reader);
    for (struct text name; is_data_sound && json_reader_member(&reader, &name);) {
        if (text_is(name, "status")) {
            status = json_reader_string(&reader);
        } else if (text_is(name, "data") && !has_data && !text_is(status, "error")) {
            has_data = true;
            is_data_sound = read_data(&reader, context, error);
        } else if (text_is(name, "warnings")) {
            warning = read_first_warning(&reader);
        } else if (text_is(name, "isPartial")) {
            is_partial = text_is(json_reader_skip(&reader), "true");
        } else {
            json_reader_skip(&reader);
        }
    }
    *doubt = warning.length || !is_partial ? warning : TEXT("isPartial is true");
    if (reader.is_broken) {
        return fail_reply("is cut short, or is not the JSON of the query API", body, error);
    }
    if (!is_data_sound) {
        return FAIL(error, ERROR_UPSTREAM, "the upstream's reply is unusable: %s", error->message);
    }
    if (!json_reader_is_done(&reader)) {
        return fail_reply("goes on after its JSON", reader.rest, error);
    }
    if (!text_is(status, "success")) {
        return fail_reply(text_is(status, "error") ? "is an error" : "has no status of success",
                          body, error);
    }
    return has_data || fail_reply("has no data", body, error);
}
