/* A request whose work is too long for one turn of the loop, and whose reply may be too. */
#ifndef FRESHET_API_SLICED_H
#define FRESHET_API_SLICED_H

#include "routes.h"

#define SLICED_PARTS 6

/* How many series one step may spend on signal_report(). */
#define SLICED_REPORT_BUDGET 1024

enum progress {
    PROGRESS_MORE,
    PROGRESS_WAITING, /* until sliced_resume() */
    PROGRESS_DONE,
    PROGRESS_FAILED,
};

struct sliced;

struct sliced_steps {
    /* Does a little. It is called again and again for some milliseconds in each turn. */
    enum progress (*step)(struct sliced *sliced, struct error *error);
    /* Last, however the request ends. It may be NULL. */
    void (*release)(struct sliced *sliced);
    /* If set, it takes the request over after `release`, and no parts are sent. */
    void (*hand_over)(struct sliced *sliced);
};

/* Embedded in something in the request's arena. */
struct sliced {
    struct exchange *exchange;
    struct generation *generation; /* held, so that a reload does not pull it away */
    struct arena arena;            /* emptied after each step */
    int status;
    const char *content_type;
    struct buffer parts[SLICED_PARTS]; /* the reply's body, in this order */
    size_t working_size;               /* of what else the steps keep in memory */

    const struct sliced_steps *steps;
    struct task *task;
    bool is_sending;
    size_t part;
    size_t sent; /* of that part */
};

void sliced_start(struct sliced *sliced, struct exchange *exchange,
                  const struct sliced_steps *steps, const char *content_type);
void sliced_resume(struct sliced *sliced);

#endif
