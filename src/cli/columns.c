#include "columns.h"

#define GAP 2

/* A longer cell pushes the rest of its own row aside, rather than widen every row. */
#define WIDEST_COLUMN 80

static bool is_between(struct text character, struct text first, struct text last)
{
    return text_compare(character, first) >= 0 && text_compare(character, last) <= 0;
}

/* The C0 and C1 controls; then line separators, and the overrides and isolates of direction. */
static bool is_control(struct text character)
{
    static const char separators[] = {'\xe2', '\x80', '\xa8', '\xe2', '\x80', '\xae'};
    static const char isolates[] = {'\xe2', '\x81', '\xa6', '\xe2', '\x81', '\xa9'};
    return is_between(character, TEXT("\x00"), TEXT("\x1f")) ||
           is_between(character, TEXT("\x7f"), TEXT("\xc2\x9f")) ||
           is_between(character, (struct text){separators, 3}, (struct text){separators + 3, 3}) ||
           is_between(character, (struct text){isolates, 3}, (struct text){isolates + 3, 3});
}

void columns_escape(struct buffer *out, struct text text)
{
    while (text.length > 0) {
        struct text character = {text.data, text_character_length(text)};
        if (character.length == 0 || is_control(character)) {
            /* The rest of its bytes start no character, and so are escaped in turn. */
            character.length = 1;
            buffer_printf(out, "\\x%02x", (unsigned char)*text.data);
        } else {
            buffer_add(out, character);
        }
        text = (struct text){text.data + character.length, text.length - character.length};
    }
}

static void add_cell(struct columns *columns, const char *cell)
{
    struct buffer escaped = {0};
    columns_escape(&escaped, text_of(cell));
    ARENA_PUSH(&columns->arena, &columns->cells, arena_take(&columns->arena, &escaped));
}

void columns_add_row(struct columns *columns, const char *const *cells)
{
    for (size_t i = 0; i < columns->count; i++) {
        add_cell(columns, cells[i]);
    }
}

static int width_of(struct text cell)
{
    int width = 0;
    for (size_t i = 0; i < cell.length; i++) {
        width += ((unsigned char)cell.data[i] & 0xc0) != 0x80;
    }
    return width;
}

void columns_finish(struct columns *columns, struct buffer *out)
{
    const struct texts *cells = &columns->cells;
    int *widths = arena_alloc(&columns->arena, columns->count, sizeof *widths);
    for (size_t i = 0; i < cells->count; i++) {
        int width = width_of(cells->items[i]);
        if (width > widths[i % columns->count] && width <= WIDEST_COLUMN) {
            widths[i % columns->count] = width;
        }
    }
    int owed = 0; /* spaces, which are written only if something follows them */
    for (size_t i = 0; i < cells->count; i++) {
        struct text cell = cells->items[i];
        if (cell.length > 0) {
            buffer_printf(out, "%*s%s", owed, "", cell.data);
            owed = 0;
        }
        int spare = widths[i % columns->count] - width_of(cell);
        owed += GAP + (spare > 0 ? spare : 0);
        if ((i + 1) % columns->count == 0) {
            buffer_add_byte(out, '\n');
            owed = 0;
        }
    }
    arena_free(&columns->arena);
    columns->cells = (struct texts){0};
}
