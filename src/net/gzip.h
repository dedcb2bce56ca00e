/* Compression of replies. */
#ifndef FRESHET_NET_GZIP_H
#define FRESHET_NET_GZIP_H

#include "freshet/base/text.h"

#include <event2/buffer.h>

/* Whether an Accept-Encoding header, which ends in a NUL, allows gzip. */
bool gzip_is_accepted(const char *accept_encoding);

struct gzip *gzip_new(void);
void gzip_free(struct gzip *gzip); /* NULL is allowed */

/* Output may be held back until the last piece. */
void gzip_add(struct gzip *gzip, struct text data, bool is_last, struct evbuffer *out);

#endif
