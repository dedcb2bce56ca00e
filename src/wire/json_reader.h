/*
 * Reads JSON in place, one value at a time. Unlike cJSON it builds no tree, writes to no global,
 * and keeps NULs in strings. After the first fault `is_broken` stays set, every value read is
 * empty and every loop ends, so a caller checks once, at the end.
 */
#ifndef FRESHET_WIRE_JSON_READER_H
#define FRESHET_WIRE_JSON_READER_H

#include "freshet/series/labels.h"

#include "collector.h"

struct json_reader {
    struct text rest;
    struct arena *arena; /* for the strings that have escapes; the others are borrowed */
    bool is_broken;
    bool is_at_first; /* item or member of its container */
};

/* The first character of the next value; NUL at the end. */
char json_reader_peek(struct json_reader *reader);

/* Takes a null, if that comes next. */
bool json_reader_null(struct json_reader *reader);

/* After entering, each true from the matching function must be followed by reading one value. */
void json_reader_enter_object(struct json_reader *reader);
bool json_reader_member(struct json_reader *reader, struct text *name);
void json_reader_enter_array(struct json_reader *reader);
bool json_reader_item(struct json_reader *reader);

/* Not checked to be UTF-8. */
struct text json_reader_string(struct json_reader *reader);

/* Passes over any value, and returns it as it is spelled. */
struct text json_reader_skip(struct json_reader *reader);

/* Appends the members of an object of strings, on the heap. */
void json_reader_pairs(struct json_reader *reader, struct label_list *pairs);

/* Whether there has been no fault, and only white space is left. */
bool json_reader_is_done(struct json_reader *reader);

#endif
