#include "gzip.h"

#include "freshet/base/memory.h"
#include "freshet/net/http.h"

#define ZLIB_CONST
#include <zlib.h>

#define GZIP_WINDOW_BITS (MAX_WBITS + 16)
#define MEMORY_LEVEL 8

struct gzip {
    z_stream stream;
};

bool gzip_is_accepted(const char *accept_encoding)
{
    for (const char *item = accept_encoding; *item; item += strspn(item, ",")) {
        size_t length = strcspn(item, ",");
        struct http_header coding = {.name = http_trim((struct text){item, strcspn(item, ",;")})};
        if (http_header_is(&coding, "gzip")) {
            const char *weight = memchr(item, '=', length);
            return !weight || strtod(weight + 1, NULL) > 0;
        }
        item += length;
    }
    return false;
}

static void *allocate(void *context, unsigned count, unsigned size)
{
    (void)context;
    return memory_resize(NULL, count, size);
}

struct gzip *gzip_new(void)
{
    struct gzip *gzip = memory_new(1, sizeof *gzip);
    gzip->stream.zalloc = allocate;
    deflateInit2(&gzip->stream, Z_BEST_SPEED, Z_DEFLATED, GZIP_WINDOW_BITS, MEMORY_LEVEL,
                 Z_DEFAULT_STRATEGY);
    return gzip;
}

void gzip_free(struct gzip *gzip)
{
    if (gzip) {
        deflateEnd(&gzip->stream);
        free(gzip);
    }
}

void gzip_add(struct gzip *gzip, struct text data, bool is_last, struct evbuffer *out)
{
    z_stream *stream = &gzip->stream;
    stream->next_in = (const Bytef *)data.data;
    stream->avail_in = (uInt)data.length;
    do {
        Bytef piece[16384];
        stream->next_out = piece;
        stream->avail_out = sizeof piece;
        deflate(stream, is_last ? Z_FINISH : Z_NO_FLUSH);
        evbuffer_add(out, piece, sizeof piece - stream->avail_out);
    } while (stream->avail_out == 0);
    stream->next_out = NULL;
}
