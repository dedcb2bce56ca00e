/* The loop's libevent side, which stays within this layer. */
#ifndef FRESHET_NET_EVENTS_H
#define FRESHET_NET_EVENTS_H

#include "freshet/net/loop.h"

#include <event2/event.h>

struct event_base *loop_base(const struct loop *loop);

/* Like event_new(). */
struct event *loop_event(struct loop *loop, int descriptor, short what, event_callback_fn callback,
                         void *context);

/* Runs the task later in this turn. One that keeps doing so would starve I/O. */
void task_this_turn(struct task *task);

#endif
