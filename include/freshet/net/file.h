/* Reads the small files that freshet is given: its configuration, and secrets. */
#ifndef FRESHET_NET_FILE_H
#define FRESHET_NET_FILE_H

#include "freshet/base/buffer.h"
#include "freshet/base/error.h"

/* Stops one byte past `limit`, so that the caller can tell a file that is too large. */
bool file_read(const char *path, size_t limit, struct buffer *content, struct error *error);

#endif
