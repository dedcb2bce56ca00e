/* What lies behind a signal's value, for metrics, the status page and explanations. */
#ifndef FRESHET_SIGNAL_REPORT_H
#define FRESHET_SIGNAL_REPORT_H

#include "freshet/series/condition.h"
#include "freshet/signal/signals.h"

struct group_report {
    struct element element; /* when absent: refused, with the reason, or else 0 */
    bool is_absent;
    uint32_t counts[STATE_COUNT]; /* backends; for `expr` and `saturation`, those of the operands */
    double coverage;
};

struct group_reports ARRAY(struct group_report);

/*
 * Appends reports on the groups that a selector matches (NULL: all), absent ones included, until
 * about `budget` series have been looked at. `*cursor` starts at 0 and stays valid while groups
 * come and go. Returns false when there are no more.
 */
bool signal_report(struct signal *signal, const struct selector *selector, size_t *cursor,
                   size_t budget, millis now, struct arena *arena, struct group_reports *out);

struct backend_report {
    struct labels labels;
    enum state state;
    enum target_state target;
    double value;  /* NaN if it has none; its last one if it does not count */
    double weight; /* NaN if unknown */
    millis origin; /* NO_ORIGIN if it has no sample */
};

struct backend_reports ARRAY(struct backend_report);

struct explanation {
    struct backend_reports backends;
    struct ARRAY(const char *) steps; /* the arithmetic, in words */
};

/* For a group that signal_report() has just given. */
struct explanation signal_explain(struct signal *signal, struct labels labels, millis now,
                                  struct arena *arena);

/* A selector of that one group of the signal. It borrows the labels. */
struct selector signal_group_selector(const struct signal *signal, struct labels labels,
                                      struct arena *arena);

enum presence {
    PRESENCE_CURRENT,
    PRESENCE_EXPIRED,
    PRESENCE_NEVER,
    PRESENCE_UNKNOWN,
};

struct recollection {
    enum presence presence;
    const char *note; /* unless it is current: what is remembered, and what to check */
};

/* Whether a selector matches a group of a signal with an `input`, or ever did. */
struct recollection signal_recall(const struct signal *signal, const struct selector *selector,
                                  millis now, struct arena *arena);

struct selectors ARRAY(struct selector);

/* What is selected from other signals to answer a selector; nothing if it has an `input`. */
struct selectors signal_operand_selectors(const struct signal *signal,
                                          const struct selector *selector, struct arena *arena);

#endif
