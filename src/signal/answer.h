/* A group's answer: its verdict and window, remembered while they hold, or the reason for none. */
#ifndef FRESHET_SIGNAL_ANSWER_H
#define FRESHET_SIGNAL_ANSWER_H

#include "window.h"

struct answer {
    struct verdict verdict;
    struct windowed windowed; /* for a signal with a window, unless the verdict is a refusal */
};

/* Valid until the group is next asked, or the store changes. */
const struct answer *answer_of(struct group *group, millis time, millis now);
void memo_free(struct memo *memo);

/* The group in a slot or NULL, for a walk that asks for the answers of the slots in turn. */
struct group *answer_walk(const struct signal *signal, size_t slot);

/* Fills in the element, refused if need be. False if the group is absent. */
bool answer_element(struct group *group, millis time, millis now, struct arena *arena,
                    struct element *element);

/*
 * Why the state of the upstream forbids giving a verdict, or NULL. Without a verdict it is about
 * saying that there is no backend at all, which takes more than going on with known ones.
 */
const char *answer_doubt(const struct signal *signal, const struct verdict *verdict, millis time,
                         struct arena *arena);

/* A refusal or a warning: signal name{a="b"} VERB: CAUSE. */
const char *answer_message(struct labels group, const char *verb, const char *cause,
                           struct arena *arena);

/* When all of a signal's series were last read. */
millis answer_read_at(const struct signal *signal);

#endif
