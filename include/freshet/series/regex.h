/*
 * Regular expressions as PromQL uses them: anchored at both ends, with "." matching a newline.
 * One regex must not be used by two threads at once.
 */
#ifndef FRESHET_SERIES_REGEX_H
#define FRESHET_SERIES_REGEX_H

#include "freshet/base/buffer.h"
#include "freshet/base/error.h"

struct regex *regex_new(struct text pattern, struct error *error);
void regex_free(struct regex *regex);

/* About how many bytes it keeps. */
size_t regex_size(const struct regex *regex);

/* Fails when the match needs more work than is allowed. */
bool regex_match(struct regex *regex, struct text subject, bool *matches, struct error *error);

/* The same, but also takes the steps off a budget, and fails when that runs out. */
bool regex_match_within(struct regex *regex, struct text subject, uint64_t *budget, bool *matches,
                        struct error *error);

/* What a group took in the last match, by number or name; empty if there is no such group. */
struct text regex_group(const struct regex *regex, struct text subject, struct text group);

/* Appends a pattern that matches exactly this text. */
void regex_write_literal(struct buffer *out, struct text literal);

#endif
