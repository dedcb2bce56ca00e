/* Text for a terminal: aligned tables, and a way to show what others wrote. */
#ifndef FRESHET_CLI_COLUMNS_H
#define FRESHET_CLI_COLUMNS_H

#include "freshet/base/array.h"
#include "freshet/base/buffer.h"

/* Starts as `struct columns table = {.count = 3};`, and is filled cell by cell, row by row. */
struct columns {
    size_t count;
    struct arena arena;
    struct texts cells;
};

/* Adds a row of `count` cells, such as the headings, and escapes them. */
void columns_add_row(struct columns *columns, const char *const *cells);

/* Appends the table, and frees it. */
void columns_finish(struct columns *columns, struct buffer *out);

/* Appends the text, with whatever could steer a terminal or reorder a line spelled as \xNN. */
void columns_escape(struct buffer *out, struct text text);

#endif
