#include "shortlist.h"

static void free_row(struct row *row)
{
    arena_free(&row->arena);
    buffer_free(&row->json);
}

struct row *shortlist_offer(struct shortlist *list, const char *key)
{
    list->total++;
    if (strverscmp(key, list->after) <= 0) {
        list->skipped++;
        return NULL;
    }
    size_t place = list->count;
    while (place > 0 && strverscmp(key, list->rows[place - 1].key) < 0) {
        place--;
    }
    if (place == SHORTLIST_ROWS) {
        return NULL;
    }
    if (list->count == SHORTLIST_ROWS) {
        free_row(&list->rows[--list->count]);
    }
    struct row *row = &list->rows[place];
    memmove(row + 1, row, (list->count++ - place) * sizeof *row);
    *row = (struct row){0};
    row->key = arena_copy(&row->arena, text_of(key)).data;
    return row;
}

void shortlist_write(const struct shortlist *list, struct json *json, const char *key)
{
    bool has_more = list->skipped + list->count < list->total;
    json_begin_object(json, key);
    json_integer(json, "total", (int64_t)list->total);
    json_integer(json, "offset", (int64_t)list->skipped);
    json_string(json, "next", has_more ? list->rows[list->count - 1].key : NULL);
    json_begin_array(json, "rows");
    for (size_t i = 0; i < list->count; i++) {
        json_raw(json, NULL, buffer_text(&list->rows[i].json));
        json_end_object(json);
    }
    json_end_array(json);
    json_end_object(json);
}

void shortlist_free(struct shortlist *list)
{
    while (list->count > 0) {
        free_row(&list->rows[--list->count]);
    }
}
