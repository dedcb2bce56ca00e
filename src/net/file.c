#include "freshet/net/file.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

#define READ_SIZE ((size_t)64 << 10)

static bool read_all(int file, size_t limit, struct buffer *content)
{
    while (content->length <= limit) {
        size_t left = limit + 1 - content->length;
        size_t size = left < READ_SIZE ? left : READ_SIZE;
        ssize_t length = read(file, buffer_reserve(content, size), size);
        buffer_commit(content, length > 0 ? (size_t)length : 0);
        if (length <= 0) {
            return length == 0;
        }
    }
    return true;
}

bool file_read(const char *path, size_t limit, struct buffer *content, struct error *error)
{
    /* A pipe is waited for while it has a writer, but opening one that has none must not hang. */
    int file = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    bool is_read = (file >= 0 && fcntl(file, F_SETFL, 0) == 0 && read_all(file, limit, content)) ||
                   FAIL(error, ERROR_INVALID, "cannot read %s: %s", path, strerror(errno));
    if (file >= 0) {
        close(file);
    }
    return is_read;
}
