/* Sums and means that keep what rounding would lose (Neumaier's method), as Prometheus 3's do. */
#ifndef FRESHET_PROMQL_TOTAL_H
#define FRESHET_PROMQL_TOTAL_H

#include <stddef.h>

struct compensated {
    double sum;
    double lost;
};

/* A zeroed total is empty. */
struct total {
    struct compensated plain;
    struct compensated scaled; /* of the values made smaller, for a mean whose sum overflows */
    size_t count;
};

void total_add(struct total *total, double value);
double total_sum(const struct total *total);
double total_mean(const struct total *total);

#endif
