#include "total.h"

#include <math.h>

/* A power of two, so that scaling rounds nothing. */
#define SCALE 0x1p-64

static void add(struct compensated *to, double value)
{
    double sum = to->sum + value;
    if (isinf(sum)) {
        to->lost = 0;
    } else if (fabs(to->sum) >= fabs(value)) {
        to->lost += (to->sum - sum) + value;
    } else {
        to->lost += (value - sum) + to->sum;
    }
    to->sum = sum;
}

void total_add(struct total *total, double value)
{
    add(&total->plain, value);
    add(&total->scaled, value * SCALE);
    total->count++;
}

double total_sum(const struct total *total)
{
    return total->plain.sum + total->plain.lost;
}

double total_mean(const struct total *total)
{
    double sum = total_sum(total);
    double count = (double)total->count;
    return isfinite(sum) ? sum / count : (total->scaled.sum + total->scaled.lost) / count / SCALE;
}
