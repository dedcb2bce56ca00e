/* What a scenario observes, put into words, and whether a claim about it holds. */
#ifndef FRESHET_TESTS_CLAIM_H
#define FRESHET_TESTS_CLAIM_H

#include "process.h"

struct observation {
    double value; /* NaN unless it is one number */
    struct buffer words;
};

/* The caller frees the words. */
struct observation observe_number(double value);
struct observation observe_query(const struct process *process, const char *query, millis time);
struct observation observe_report(const struct process *process, struct signal *signal,
                                  bool explains);

bool claim_holds(const char *claim, const struct observation *observation);

#endif
