/* What selecting from a signal costs. */
#include "../unit/unit.h"
#include "process.h"

TEST(a_narrow_selection_takes_no_room_for_the_groups_that_it_leaves_out)
{
    enum {
        PODS = 2000
    };
    struct world world = {.now = WORLD_START};
    for (int i = 0; i < PODS; i++) {
        struct pod *pod = world_pod(&world, text_of(arena_printf(&world.arena, "%d", i)), MINUTE);
        world_expose(&world, world_metric(&world, pod, "queue"), 5, 0);
    }
    struct process process =
        process_start(&world, "signals:\n"
                              "  - {name: total, input: queue, aggregation: sum, by: [pod]}\n"
                              "  - {name: full, saturation: {total: 10}}\n");
    world_advance(&world, 5 * MINUTE);
    process_read(&process, NULL);

    struct arena arena = {0};
    struct elements elements;
    struct error error;
    REQUIRE(process_ask(&process, "full{pod=~\"1|2\"}", world.now, &arena, &elements, &error));
    assert_int_equal(elements.count, 2);
    assert_in_range(arena_size(&arena), 0, PODS * sizeof(struct element) / 2);
    arena_free(&arena);
    process_stop(&process);
    arena_free(&world.arena);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_narrow_selection_takes_no_room_for_the_groups_that_it_leaves_out),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
