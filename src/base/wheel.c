#include "freshet/base/wheel.h"

#include "freshet/base/array.h"
#include "freshet/base/memory.h"

#include <stdlib.h>

/*
 * A tick's number is read as digits in base 64. A timer waits at the level of the highest digit
 * in which its tick differs from the present one, in the slot of its own digit there. When the
 * present reaches that slot, the timer either is due or moves to a lower level.
 */
#define DIGIT_BITS 6
#define SLOTS (1 << DIGIT_BITS)
#define LEVELS 10 /* enough for TIME_MAX */

LIST_HEAD(slot, timer);

struct wheel {
    uint64_t tick;
    uint64_t occupied[LEVELS]; /* a bit for each slot that may hold timers */
    struct slot slots[LEVELS][SLOTS];
    struct slot *reached; /* the slot being emptied, if an advance ran out of budget */
};

static uint64_t tick_before(millis time)
{
    return (uint64_t)(time_max(time, 0) / WHEEL_TICK);
}

static uint64_t tick_after(millis time)
{
    return tick_before(time + WHEEL_TICK - 1);
}

struct wheel *wheel_new(millis now)
{
    struct wheel *wheel = memory_new(1, sizeof *wheel);
    wheel->tick = tick_before(now);
    return wheel;
}

void wheel_free(struct wheel *wheel)
{
    free(wheel);
}

bool wheel_is_armed(const struct timer *timer)
{
    return timer->link.le_prev != NULL;
}

void wheel_cancel(struct timer *timer)
{
    if (wheel_is_armed(timer)) {
        LIST_REMOVE(timer, link);
        timer->link.le_prev = NULL;
    }
}

void wheel_arm(struct wheel *wheel, struct timer *timer, millis deadline)
{
    wheel_cancel(timer);
    timer->deadline = deadline;

    uint64_t tick = tick_after(deadline);
    tick = tick > wheel->tick ? tick : wheel->tick + 1;
    int level = (63 - __builtin_clzll(tick ^ wheel->tick)) / DIGIT_BITS;
    uint64_t digit = (tick >> (level * DIGIT_BITS)) % SLOTS;
    LIST_INSERT_HEAD(&wheel->slots[level][digit], timer, link);
    wheel->occupied[level] |= UINT64_C(1) << digit;
}

void wheel_rewind(struct wheel *wheel, millis now)
{
    struct ARRAY(struct timer *) timers = {0};
    for (size_t i = 0; i < (size_t)LEVELS * SLOTS; i++) {
        struct timer *timer;
        LIST_FOREACH(timer, &wheel->slots[i / SLOTS][i % SLOTS], link) {
            ARRAY_PUSH(&timers, timer);
        }
    }
    wheel->tick = tick_before(now);
    wheel->reached = NULL;
    memset(wheel->occupied, 0, sizeof wheel->occupied);
    ARRAY_EACH(timer, &timers) {
        wheel_arm(wheel, *timer, (*timer)->deadline);
    }
    ARRAY_FREE(&timers);
}

/* Jumps to the earliest occupied slot and returns it, unless that lies after `limit`. */
static struct slot *reach_next_slot(struct wheel *wheel, uint64_t limit)
{
    for (int level = 0; level < LEVELS; level++) {
        if (wheel->occupied[level] == 0) {
            continue;
        }
        int shift = level * DIGIT_BITS;
        uint64_t digit = (uint64_t)__builtin_ctzll(wheel->occupied[level]);
        uint64_t tick = ((wheel->tick >> shift) / SLOTS * SLOTS + digit) << shift;
        if (tick > limit) {
            break;
        }
        wheel->tick = tick;
        wheel->occupied[level] &= ~(UINT64_C(1) << digit);
        return &wheel->slots[level][digit];
    }
    wheel->tick = limit > wheel->tick ? limit : wheel->tick;
    return NULL;
}

bool wheel_advance(struct wheel *wheel, millis now, size_t budget)
{
    for (;;) {
        while (!wheel->reached || LIST_EMPTY(wheel->reached)) {
            wheel->reached = reach_next_slot(wheel, tick_before(now));
            if (!wheel->reached) {
                return true;
            }
        }
        if (budget-- == 0) {
            return false;
        }
        struct timer *timer = LIST_FIRST(wheel->reached);
        if (tick_after(timer->deadline) > wheel->tick) {
            wheel_arm(wheel, timer, timer->deadline);
        } else {
            wheel_cancel(timer);
            timer->fire(timer, now);
        }
    }
}
