/*
 * A hierarchical timer wheel. Arming, re-arming and cancelling are O(1), and advancing touches
 * only timers that are due or that move down a level. Time is an argument.
 */
#ifndef FRESHET_BASE_WHEEL_H
#define FRESHET_BASE_WHEEL_H

#include "freshet/base/time.h"

#include <sys/queue.h>

/* A timer fires at the first advance to a whole tick at or after its deadline, never early. */
#define WHEEL_TICK ((millis)128)

/* Embedded in its owner. A zeroed timer is not armed. */
struct timer {
    LIST_ENTRY(timer) link;
    millis deadline;
    /* Called with the timer disarmed. It may arm, cancel or free any timer, itself included. */
    void (*fire)(struct timer *timer, millis now);
};

struct wheel *wheel_new(millis now);

/* Timers that are still armed must not be used afterwards. */
void wheel_free(struct wheel *wheel);

/* Sets or moves the deadline. One that has passed fires with the next tick. */
void wheel_arm(struct wheel *wheel, struct timer *timer, millis deadline);
void wheel_cancel(struct timer *timer);
bool wheel_is_armed(const struct timer *timer);

/*
 * Fires what is due, handling at most `budget` timers, so that a mass expiry can be spread over
 * turns of the loop. Returns true once it has caught up with `now`.
 */
bool wheel_advance(struct wheel *wheel, millis now, size_t budget);

/* For a clock that has gone back. Timers keep their deadlines. Not from within one of them. */
void wheel_rewind(struct wheel *wheel, millis now);

#endif
