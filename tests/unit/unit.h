/* What every unit test includes: cmocka, and a seeded source of random numbers. */
#ifndef FRESHET_TESTS_UNIT_H
#define FRESHET_TESTS_UNIT_H

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>

#include <cmocka.h>

#define TEST(name) static void name(void **state __attribute__((unused)))

/* Like assert_true(), but the static analyser also knows that a failure does not return. */
#define REQUIRE(condition)                                                                         \
    do {                                                                                           \
        if (!(condition)) {                                                                        \
            fail_msg("%s", #condition);                                                            \
            abort();                                                                               \
        }                                                                                          \
    } while (0)

/* A number below `bound`. The same seed always gives the same sequence. */
static inline int64_t random_below(uint64_t *seed, int64_t bound)
{
    *seed = *seed * 6364136223846793005U + 1442695040888963407U;
    return (int64_t)((*seed >> 16) % (uint64_t)bound);
}

#endif
