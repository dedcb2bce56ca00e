/* The answer to an instant query, whichever protocol carries it. */
#ifndef FRESHET_API_REPLY_H
#define FRESHET_API_REPLY_H

#include "freshet/guard/guard.h"
#include "freshet/net/http.h"
#include "freshet/wire/query_decode.h"

enum reply_kind {
    REPLY_SIGNAL,
    REPLY_PASSED,
    REPLY_HELD,
    REPLY_REFUSED,
    REPLY_UNGUARDED,
    REPLY_FAILED, /* any other error, freshet's own or the upstream's */
    REPLY_KIND_COUNT,
};

/* What the ruling on a guarded answer rested on, for explanations. */
struct grounds {
    struct poll *poll; /* NULL if the query has none */
    bool is_judged;    /* the guard has assessed its series, and the rest is set */
    millis time;
    struct losses losses;
    struct query_summary answer;        /* the upstream's own */
    const struct kept_answer *baseline; /* NULL if none was needed, or none was to be had */
};

/* Borrowed for the length of a callback. */
struct reply {
    enum reply_kind kind;
    const struct error *error; /* if set, there is no status and no body */
    int status;
    struct http_headers headers; /* the upstream's */
    struct text body;
    struct query_summary summary; /* of a body with status 200 */

    millis now;
    millis origin;         /* NO_ORIGIN for a reply without a stamp */
    millis interval;       /* the longest sample interval behind the answer, or 0 */
    double coverage;       /* of a guarded answer; else NaN */
    const char *guard_off; /* why the guard did not look, or NULL */
    bool is_about_past;    /* it was answered from history, so no scaler acts on it */
    struct grounds grounds;
};

typedef void reply_callback(void *context, const struct reply *reply);

const char *reply_kind_name(enum reply_kind kind);

#endif
