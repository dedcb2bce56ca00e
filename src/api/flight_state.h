/* What flight.c, which carries a query, and judge.c, which rules on its answer, share. */
#ifndef FRESHET_API_FLIGHT_STATE_H
#define FRESHET_API_FLIGHT_STATE_H

#include "flight.h"

#define MOST_ANSWER_SIZE ((size_t)4 << 20)

struct waiter {
    LIST_ENTRY(waiter) link;
    struct flight *flight;
    reply_callback *done;
    void *context;
    bool is_inquiry;
};

struct flight {
    struct table_entry entry;
    struct service *service;
    struct arena arena;
    struct text key;
    LIST_HEAD(, waiter) waiters;
    bool is_landing; /* its waiters are being answered */
    struct poll *poll;
    millis time; /* TIME_MAX for the upstream's present */
    millis departed_at;
    bool bypasses_shift;
    millis deadline; /* by the boot clock */

    struct upstream_request request; /* in the arena */
    bool has_asked_again;
    struct upstream_call *call; /* for the answer, and later for the baseline */
    struct buffer body;
    struct reply reply; /* its status is 0 until the answer is there */
    struct error error;

    struct look *look;
    bool has_looked;
    bool has_looked_after; /* a look began after the answer had come */
    bool has_overfilled;   /* a look took the guards past the limit on their series */
    bool has_look_failed;  /* with `error` */
    struct losses losses;
};

/* flight.c */
void flight_ask(struct flight *flight);
void flight_look(struct flight *flight);
void flight_land(struct flight *flight);
void flight_fail(struct flight *flight, const struct error *error);

/* judge.c: for a guarded flight whose answer has status 200, once no look is under way. */
void judge_answer(struct flight *flight);

#endif
