#include "freshet/series/regex.h"

#include "freshet/base/memory.h"
#include "freshet/base/number.h"

#include <stdlib.h>

#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>

/* PCRE2 backtracks where Prometheus's RE2 does not, so one match is capped near a millisecond. */
#define MOST_STEPS 100000
#define MOST_HEAP_KIB 4096

struct regex {
    pcre2_code *code;
    pcre2_match_context *limits;
    pcre2_match_data *groups;
};

static PCRE2_SPTR bytes_of(struct text text)
{
    return (PCRE2_SPTR)(text.length ? text.data : "");
}

struct regex *regex_new(struct text pattern, struct error *error)
{
    const uint32_t options = PCRE2_ANCHORED | PCRE2_ENDANCHORED | PCRE2_DOTALL |
                             PCRE2_DOLLAR_ENDONLY | PCRE2_UTF | PCRE2_MATCH_INVALID_UTF |
                             PCRE2_NEVER_BACKSLASH_C;
    int cause;
    PCRE2_SIZE offset;
    pcre2_code *code =
        pcre2_compile(bytes_of(pattern), pattern.length, options, &cause, &offset, NULL);
    if (!code) {
        PCRE2_UCHAR message[160];
        pcre2_get_error_message(cause, message, sizeof message);
        error_format(error, ERROR_INVALID, "invalid regular expression (%s): %.*s", message,
                     TEXT_FORMAT(pattern));
        return NULL;
    }
    struct regex *regex = memory_new(1, sizeof *regex);
    regex->code = code;
    regex->limits = pcre2_match_context_create(NULL);
    regex->groups = pcre2_match_data_create_from_pattern(code, NULL);
    if (!regex->limits || !regex->groups) {
        abort();
    }
    pcre2_set_match_limit(regex->limits, MOST_STEPS);
    pcre2_set_heap_limit(regex->limits, MOST_HEAP_KIB);
    return regex;
}

void regex_free(struct regex *regex)
{
    if (regex) {
        pcre2_match_data_free(regex->groups);
        pcre2_match_context_free(regex->limits);
        pcre2_code_free(regex->code);
        free(regex);
    }
}

bool regex_match(struct regex *regex, struct text subject, bool *matches, struct error *error)
{
    int result = pcre2_match(regex->code, bytes_of(subject), subject.length, 0, 0, regex->groups,
                             regex->limits);
    *matches = result >= 0;
    if (result < 0 && result != PCRE2_ERROR_NOMATCH) {
        return FAIL(error, ERROR_UNSUPPORTED,
                    "a regular expression needs too much work; remove its nested repetition");
    }
    return true;
}

/* Negative if no group has that name or number. */
static double group_number(const struct regex *regex, struct text group)
{
    double number;
    if (strspn(group.data, "0123456789") == group.length && number_parse(group, &number)) {
        return number;
    }
    return pcre2_substring_number_from_name(regex->code, bytes_of(group));
}

struct text regex_group(const struct regex *regex, struct text subject, struct text group)
{
    struct buffer name = {0};
    buffer_add(&name, group);
    double number = group_number(regex, buffer_text(&name));
    buffer_free(&name);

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
