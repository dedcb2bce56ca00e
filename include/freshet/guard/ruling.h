/* What becomes of the upstream's answer, given the losses behind it. */
#ifndef FRESHET_GUARD_RULING_H
#define FRESHET_GUARD_RULING_H

#include "freshet/guard/guard.h"
#include "freshet/wire/query_decode.h"

enum ruling {
    RULING_PASS,
    RULING_HOLD, /* give the baseline in its place */
    RULING_REFUSE,
};

/* Whether the ruling depends on the upstream's answer from just before `lost_at`. */
bool ruling_needs_baseline(const struct losses *losses, const struct query_summary *answer);

/* Whether the answer may be held or refused. If not, it passes whatever its value. */
bool ruling_is_in_doubt(const struct losses *losses, const struct query_summary *answer);

/* `baseline` is NULL if it is not needed or not known. A refusal fills `error`. */
enum ruling ruling_for(const struct losses *losses, const struct query_summary *answer,
                       const struct query_summary *baseline, struct error *error);

/* As a scaler sees it: empty and NaN are lower than any number. */
bool ruling_is_lower(const struct query_summary *answer, const struct query_summary *baseline);
bool ruling_is_blank(const struct query_summary *answer);

#endif
