/* From a pattern in Prometheus's syntax, which is RE2's, to what regex.c matches with. */
#ifndef FRESHET_SERIES_REGEX_PATTERN_H
#define FRESHET_SERIES_REGEX_PATTERN_H

#include "freshet/base/array.h"
#include "freshet/base/error.h"

/* A subject matches if it is one of the words or matches one of the pieces. */
struct regex_pattern {
    struct texts words;  /* for a plain list such as a|b|c */
    bool is_captured;    /* that list is group 1 */
    struct texts pieces; /* for PCRE2, whose patterns are limited in size; each has all groups */
};

/* The result is in the arena. Fails on constructs that PCRE2 has and RE2 lacks. */
bool regex_pattern_read(struct arena *arena, struct text text, struct regex_pattern *pattern,
                        struct error *error);

#endif
