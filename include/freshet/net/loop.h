/* The one event loop, which owns all state; its tasks; and the system's clocks. */
#ifndef FRESHET_NET_LOOP_H
#define FRESHET_NET_LOOP_H

#include "freshet/base/error.h"
#include "freshet/base/time.h"

typedef void loop_callback(void *context);

/* Also makes the process ignore SIGPIPE. Free the loop last, after everything made from it. */
struct loop *loop_new(struct error *error);
void loop_free(struct loop *loop);

/* Runs until loop_stop(). It may be run again afterwards. */
void loop_run(struct loop *loop);
void loop_stop(struct loop *loop);

/* Calls back on the loop each time that the signal arrives, for the life of the loop. */
void loop_on_signal(struct loop *loop, int signal_number, loop_callback *callback, void *context);

/* The time of day, which may step either way. */
millis loop_wall_time(void);

/* Since boot: it never steps, and keeps counting while the machine is suspended. */
millis loop_boot_time(void);

/* A callback that runs once each time it is scheduled. It may schedule or free its own task. */
struct task *task_new(struct loop *loop, loop_callback *callback, void *context);
void task_free(struct task *task); /* cancels it; NULL is allowed */

/* Sets or moves the time at which the task runs, give or take a tick of the kernel (4 ms). */
void task_after(struct task *task, millis delay);

/* Runs it on the next turn, after the I/O that is ready by then: the way to slice long work. */
void task_soon(struct task *task);

void task_cancel(struct task *task);
bool task_is_scheduled(const struct task *task);

#endif
