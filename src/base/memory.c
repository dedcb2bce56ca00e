#include "freshet/base/memory.h"

#include <stdio.h>
#include <stdlib.h>

static void *or_abort(void *memory)
{
    if (!memory) {
        fputs("level=error msg=\"out of memory\"\n", stderr);
        abort();
    }
    return memory;
}

void *memory_new(size_t count, size_t size)
{
    return or_abort(calloc(count ? count : 1, size ? size : 1));
}

void *memory_resize(void *memory, size_t count, size_t size)
{
    return or_abort(reallocarray(memory, count ? count : 1, size ? size : 1));
}
