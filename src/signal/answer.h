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

/* Fills in the element, refused if need be. False if the group is absent. */
bool answer_element(struct group *group, millis time, millis now, struct arena *arena,
                    struct element *element);

/*
 * Why nothing can be said of a signal's groups whose samples come at `interval` (0: unknown), or
 * NULL. To be sure that there is no backend at all takes more than to go on with known ones.
 */
const char *answer_doubt(const struct signal *signal, millis interval, bool is_about_absence,
                         millis time, struct arena *arena);

/* When all of a signal's series were last read. */
millis answer_read_at(const struct signal *signal);

#endif
