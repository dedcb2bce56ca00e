#include "freshet/wire/remote_write.h"

#include "compression.h"
#include "media_type.h"
#include "remote_series.h"

bool remote_write_decode(struct text content_type, struct text body, size_t max_size,
                         struct batch *batch, struct error *error)
{
    /* Version 2.0 has no field in common with 1.0, so it would read as an empty success. */
    struct text message_name = media_type_parameter(content_type, "proto");
    if (message_name.length > 0 && !text_is(message_name, "prometheus.WriteRequest")) {
        return FAIL(error, ERROR_UNSUPPORTED,
                    "only remote write 1.0 is accepted: have the sender use the message "
                    "prometheus.WriteRequest, not %.*s",
                    TEXT_FORMAT(message_name));
    }
    struct buffer message = {0};
    struct collector collector = {.batch = batch, .max_samples = max_size / sizeof(struct sample)};
    bool is_sound = compression_expand(&message, body, max_size, error) &&
                    remote_series_read_list(&collector, buffer_text(&message), error);
    buffer_free(&message);
    return collector_finish(&collector, is_sound);
}
