#include "regex_pattern.h"

#include "freshet/base/buffer.h"
#include "freshet/base/memory.h"

#include <ctype.h>

/* PCRE2 compiles to at most 64 KiB, and a byte of a pattern can take several. */
#define PIECE_LENGTH 4096

static struct text take(struct text *rest, size_t length)
{
    struct text taken = {rest->data, length < rest->length ? length : rest->length};
    *rest = (struct text){rest->data + taken.length, rest->length - taken.length};
    return taken;
}

static bool is_one_of(char c, const char *set)
{
    return c != '\0' && strchr(set, c);
}

static bool is_escape_of(struct text text, const char *set)
{
    return text.length >= 2 && text.data[0] == '\\' && is_one_of(text.data[1], set);
}

/* Takes one byte, one escape, or a name such as [:alpha:]. */
static struct text take_character(struct text *rest)
{
    size_t length = *rest->data == '\\' ? 2 : 1;
    if (text_starts_with(*rest, "[:")) {
        size_t end = 2;
        while (end < rest->length &&
               (islower((unsigned char)rest->data[end]) || (end == 2 && rest->data[end] == '^'))) {
            end++;
        }
        length = text_starts_with((struct text){rest->data + end, rest->length - end}, ":]")
                     ? end + 2
                     : 1;
    }
    return take(rest, length);
}

static struct text take_class_opener(struct text *rest)
{
    size_t length = text_starts_with(*rest, "[^") ? 2 : 1;
    return take(rest, length + (length < rest->length && rest->data[length] == ']'));
}

/* Takes one character, a whole class, or a whole \Q...\E. */
static struct text take_atom(struct text *rest)
{
    if (is_escape_of(*rest, "Q")) {
        const char *end = memmem(rest->data, rest->length, "\\E", 2);
        return take(rest, end ? (size_t)(end + 2 - rest->data) : rest->length);
    }
    if (*rest->data != '[') {
        return take_character(rest);
    }
    struct text atom = take_class_opener(rest);
    for (bool is_closed = false; rest->length > 0 && !is_closed;) {
        is_closed = *rest->data == ']';
        atom.length += take_character(rest).length;
    }
    return atom;
}

/* PCRE2 takes the hyphen in [\w-.] for a range, and [:.:] for a misplaced name. RE2 does not. */
static void translate_class(struct buffer *out, struct text class)
{
    buffer_add(out, take_class_opener(&class));
    for (bool follows_set = false; class.length > 0;) {
        struct text member = take_character(&class);
        if (member.length == 1 && is_one_of(*member.data, follows_set ? "-[:.=" : "[:.=")) {
            buffer_add_byte(out, '\\');
        }
        buffer_add(out, member);
        follows_set = member.length > 2 || is_escape_of(member, "dDsSwW");
    }
}

/* Prometheus would reject these, so a selector that had them could never be read from it. */
static const char *foreign_construct(struct text rest)
{
    static const char *const lookarounds[] = {"(?=", "(?!", "(?<=", "(?<!"};
    if (is_escape_of(rest, "gk") || (is_escape_of(rest, "123456789") &&
                                     (rest.length == 2 || !isdigit((unsigned char)rest.data[2])))) {
        return "backreferences";
    }
    if (*rest.data != '(') {
        return NULL;
    }
    for (size_t i = 0; i < COUNT_OF(lookarounds); i++) {
        if (text_starts_with(rest, lookarounds[i])) {
            return "lookahead or lookbehind; to exclude values, use !~";
        }
    }
    bool is_special = text_starts_with(rest, "(?") && !text_starts_with(rest, "(?P<") &&
                      rest.length > 2 && !is_one_of(rest.data[2], ":<imsU-");
    return is_special || text_starts_with(rest, "(*") ? "such group" : NULL;
}

static bool translate(struct buffer *out, struct text rest, struct error *error)
{
    while (rest.length > 0) {
        const char *foreign = foreign_construct(rest);
        if (foreign) {
            return FAIL(error, ERROR_INVALID, "PromQL has no %s", foreign);
        }
        struct text atom = take_atom(&rest);
        if (*atom.data == '[') {
            translate_class(out, atom);
        } else {
            buffer_add(out, atom);
        }
    }
    return true;
}

/* A pattern seen as one list of alternatives, with what stands before and after it. */
struct list {
    struct text head;
    struct text body;
    struct text tail;
};

/* Finds the list in a|b|c, or in x(a|b|c)y. False for anything more intricate. */
static bool find_list(struct text text, struct list *list)
{
    const char *open = NULL;
    const char *close = NULL;
    bool has_outer_bar = false;
    for (struct text rest = text; rest.length > 0;) {
        const char *atom = take_atom(&rest).data;
        if ((*atom == '(' && open) || (*atom == ')' && (!open || close))) {
            return false;
        }
        if (*atom == '(') {
            take(&rest, text_starts_with(rest, "?:") ? 2 : 0);
            open = rest.data;
        }
        close = *atom == ')' ? atom : close;
        has_outer_bar |= *atom == '|' && (!open || close);
    }
    *list = (struct list){.body = text};
    if (!open || !close) {
        return !open;
    }
    list->head = take(&text, (size_t)(open - text.data));
    list->body = take(&text, (size_t)(close - open));
    list->tail = text;
    bool is_repeated = text.length > 1 && is_one_of(text.data[1], "*+?{");
    return !has_outer_bar && !is_repeated && *open != '?' &&
           list->head.length + list->tail.length <= PIECE_LENGTH;
}

static bool read_words(struct arena *arena, const struct list *list, struct regex_pattern *pattern)
{
    pattern->is_captured = text_is(list->head, "(") && text_is(list->tail, ")");
    if (list->head.length > 0 && !pattern->is_captured) {
        return false;
    }
    char *end = arena_alloc(arena, list->body.length, 1);
    const char *start = end;
    struct texts words = {0};
    for (struct text rest = list->body; rest.length > 0;) {
        struct text atom = take_atom(&rest);
        char last = atom.data[atom.length - 1];
        if (text_is(atom, "|")) {
            ARENA_PUSH(arena, &words, (struct text){start, (size_t)(end - start)});
            start = end;
        } else if (atom.length == 1
                       ? !is_one_of(last, "\\.+*?[{^$")
                       : atom.length == 2 && *atom.data == '\\' && ispunct((unsigned char)last)) {
            *end++ = last;
        } else {
            return false;
        }
    }
    ARENA_PUSH(arena, &words, (struct text){start, (size_t)(end - start)});
    pattern->words = words;
    return true;
}

static void add_piece(struct arena *arena, const struct list *list, struct text part,
                      struct texts *pieces)
{
    struct buffer piece = {0};
    buffer_add(&piece, list->head);
    buffer_add(&piece, part);
    buffer_add(&piece, list->tail);
    ARENA_PUSH(arena, pieces, arena_take(arena, &piece));
}

static void cut_into_pieces(struct arena *arena, const struct list *list, struct texts *pieces)
{
    struct text part = {list->body.data, 0};
    for (struct text rest = list->body; rest.length > 0;) {
        struct text atom = take_atom(&rest);
        if (*atom.data == '|' && part.length >= PIECE_LENGTH) {
            add_piece(arena, list, part, pieces);
            part = (struct text){rest.data, 0};
        } else {
            part.length += atom.length;
        }
    }
    add_piece(arena, list, part, pieces);
}

bool regex_pattern_read(struct arena *arena, struct text text, struct regex_pattern *pattern,
                        struct error *error)
{
    *pattern = (struct regex_pattern){0};
    if (!text_is_utf8(text)) {
        return FAIL(error, ERROR_INVALID, "it is not UTF-8");
    }
    struct buffer translated = {0};
    bool is_valid = translate(&translated, text, error);
    struct list list;
    if (is_valid && !find_list(buffer_text(&translated), &list)) {
        ARENA_PUSH(arena, &pattern->pieces, arena_copy(arena, buffer_text(&translated)));
    } else if (is_valid && !read_words(arena, &list, pattern)) {
        cut_into_pieces(arena, &list, &pattern->pieces);
    }
    buffer_free(&translated);
    return is_valid;
}
