#include "freshet/series/regex.h"

#include "freshet/base/memory.h"
#include "freshet/base/number.h"
#include "regex_pattern.h"

#include <stdlib.h>

#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>

/* PCRE2 backtracks where Prometheus's RE2 does not, so one match is capped near a millisecond. */
#define MOST_STEPS 100000
#define MOST_HEAP_KIB 4096

/* What PCRE2 allocates for backtracking at the first match, and keeps. */
#define FIRST_FRAMES_SIZE ((size_t)20 << 10)

/* For budgets: what most matches need, and how many bytes one step may scan at no extra charge. */
#define USUAL_STEPS 32
#define BYTES_PER_STEP 64

struct regex {
    struct arena arena;
    struct regex_pattern pattern; /* its words are sorted */
    struct ARRAY(pcre2_code *) pieces;
    pcre2_match_context *limits;
    pcre2_match_data *groups;
};

static PCRE2_SPTR bytes_of(struct text text)
{
    return (PCRE2_SPTR)(text.length ? text.data : "");
}

static bool compile_pieces(struct regex *regex, struct error *error)
{
    const uint32_t options = PCRE2_ANCHORED | PCRE2_ENDANCHORED | PCRE2_DOTALL |
                             PCRE2_DOLLAR_ENDONLY | PCRE2_UTF | PCRE2_MATCH_INVALID_UTF |
                             PCRE2_NEVER_BACKSLASH_C;
    ARRAY_EACH(piece, &regex->pattern.pieces) {
        int cause;
        PCRE2_SIZE offset;
        pcre2_code *code =
            pcre2_compile(bytes_of(*piece), piece->length, options, &cause, &offset, NULL);
        if (!code) {
            PCRE2_UCHAR message[160];
            pcre2_get_error_message(cause, message, sizeof message);
            return FAIL(error, ERROR_INVALID, "%s", message);
        }
        ARENA_PUSH(&regex->arena, &regex->pieces, code);
    }
    if (regex->pieces.count > 0) {
        regex->limits = pcre2_match_context_create(NULL);
        regex->groups = pcre2_match_data_create_from_pattern(regex->pieces.items[0], NULL);
        if (!regex->limits || !regex->groups) {
            abort();
        }
        pcre2_set_heap_limit(regex->limits, MOST_HEAP_KIB);
    }
    return true;
}

struct regex *regex_new(struct text pattern, struct error *error)
{
    struct regex *regex = memory_new(1, sizeof *regex);
    if (!regex_pattern_read(&regex->arena, pattern, &regex->pattern, error) ||
        !compile_pieces(regex, error)) {
        error_format(error, ERROR_INVALID, "invalid regular expression (%s): %.*s", error->message,
                     TEXT_FORMAT(pattern));
        regex_free(regex);
        return NULL;
    }
    texts_sort_distinct(&regex->pattern.words);
    return regex;
}

void regex_free(struct regex *regex)
{
    if (regex) {
        pcre2_match_data_free(regex->groups);
        pcre2_match_context_free(regex->limits);
        ARRAY_EACH(piece, &regex->pieces) {
            pcre2_code_free(*piece);
        }
        arena_free(&regex->arena);
        free(regex);
    }
}

size_t regex_size(const struct regex *regex)
{
    size_t size = arena_size(&regex->arena) + (regex->groups ? FIRST_FRAMES_SIZE : 0);
    ARRAY_EACH(piece, &regex->pieces) {
        size_t code_size;
        pcre2_pattern_info(*piece, PCRE2_INFO_SIZE, &code_size);
        size += code_size;
    }
    return size;
}

/* False if that many steps do not decide it. */
static bool try_match(struct regex *regex, struct text subject, uint32_t steps, bool *matches)
{
    const struct texts *words = &regex->pattern.words;
    if (words->count > 0) {
        *matches = texts_search(words, subject);
        return true;
    }
    pcre2_set_match_limit(regex->limits, steps);
    int result = PCRE2_ERROR_NOMATCH;
    for (size_t i = 0; i < regex->pieces.count && result == PCRE2_ERROR_NOMATCH; i++) {
        result = pcre2_match(regex->pieces.items[i], bytes_of(subject), subject.length, 0, 0,
                             regex->groups, regex->limits);
    }
    /* PCRE2 would settle for a well-formed part of a subject that is not UTF-8. */
    const PCRE2_SIZE *span = pcre2_get_ovector_pointer(regex->groups);
    *matches = result >= 0 && span[0] == 0 && span[1] == subject.length;
    return result >= 0 || result == PCRE2_ERROR_NOMATCH;
}

static bool fail_too_hard(struct error *error)
{
    return FAIL(error, ERROR_UNSUPPORTED,
                "a regular expression needs too much work; remove its nested repetition");
}

bool regex_match(struct regex *regex, struct text subject, bool *matches, struct error *error)
{
    return try_match(regex, subject, MOST_STEPS, matches) || fail_too_hard(error);
}

bool regex_match_within(struct regex *regex, struct text subject, uint64_t *budget, bool *matches,
                        struct error *error)
{
    /* PCRE2 does not tell how many steps it took, so each try pays for all that it is allowed. */
    for (uint32_t allowed = USUAL_STEPS;; allowed *= 4) {
        uint32_t steps = allowed < MOST_STEPS ? allowed : MOST_STEPS;
        uint64_t cost = steps * regex->pieces.count * (1 + subject.length / BYTES_PER_STEP);
        if (cost > *budget) {
            return FAIL(error, ERROR_UNSUPPORTED,
                        "the regular expressions need too much work in all; simplify them, or "
                        "apply them to fewer series");
        }
        *budget -= cost;
        if (try_match(regex, subject, steps, matches)) {
            return true;
        }
        if (steps == MOST_STEPS) {
            return fail_too_hard(error);
        }
    }
}

/* Negative if no group has that name or number. */
static double group_number(const struct regex *regex, struct text group)
{
    struct buffer name = {0};
    buffer_add(&name, group);
    group = buffer_text(&name);
    double number;
    if (strspn(group.data, "0123456789") != group.length || !number_parse(group, &number)) {
        number = regex->pieces.count == 0
                     ? -1
                     : pcre2_substring_number_from_name(regex->pieces.items[0], bytes_of(group));
    }
    buffer_free(&name);
    return number;
}

struct text regex_group(const struct regex *regex, struct text subject, struct text group)
{
    double number = group_number(regex, group);
    if (regex->pieces.count == 0) {
        return number == 0 || (number == 1 && regex->pattern.is_captured) ? subject : TEXT("");
    }
    PCRE2_SIZE length;
    if (number < 0 || number >= pcre2_get_ovector_count(regex->groups) ||
        pcre2_substring_length_bynumber(regex->groups, (uint32_t)number, &length) != 0 ||
        length == 0) {
        return TEXT("");
    }
    PCRE2_SIZE start = pcre2_get_ovector_pointer(regex->groups)[2 * (size_t)number];
    return (struct text){subject.data + start, length};
}

void regex_write_literal(struct buffer *out, struct text literal)
{
    /* Escaping no more than this lets Prometheus answer "a|b" from its index, without a scan. */
    for (size_t i = 0; i < literal.length; i++) {
        if (literal.data[i] && strchr("\\.+*?()|[]{}^$", literal.data[i])) {
            buffer_add_byte(out, '\\');
        }
        buffer_add_byte(out, literal.data[i]);
    }
}
