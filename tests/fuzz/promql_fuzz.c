/* Parses the input as a query, and evaluates it over a few series. */
#include "../unit/promql_fixture.h"

#include <math.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static void fill(struct fixture *fixture)
{
    fixture_add_sample(fixture, "a{g='x'}", SECOND, 1);
    fixture_add_sample(fixture, "a{g='y', i='pod-1'}", SECOND, NAN);
    fixture_add_sample(fixture, "b{g='x'}", SECOND, -INFINITY);
    fixture_add_sample(fixture, "r{g='x'}", SECOND, 0)->refusal = "refused";
    fixture_add_sample(fixture, "h{le='1'}", SECOND, 1);
    fixture_add_sample(fixture, "h{le='+Inf'}", SECOND, 2);
    ARRAY_EACH(series, &fixture->series) {
        ARENA_PUSH(&fixture->arena, &series->samples, sample_marker(20 * SECOND));
        ARENA_PUSH(&fixture->arena, &series->samples,
                   (struct sample){50 * SECOND, 3 * series->samples.items->value});
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct error error;
    struct promql_query *query = promql_parse((struct text){(const char *)data, size}, &error);
    if (!query) {
        return 0;
    }
    struct fixture fixture = {0};
    fill(&fixture);
    const struct promql_source source = fixture_source(&fixture);
    struct promql_vector result;
    if (promql_evaluate(query, &source, MINUTE, &fixture.arena, &result, &error)) {
        /* Reads every label, so that the sanitizers see any that is not sound. */
        struct buffer written = {0};
        ARRAY_EACH(element, &result.elements) {
            labels_write(&written, element->labels);
        }
        buffer_free(&written);
    }
    arena_free(&fixture.arena);
    promql_free(query);
    return 0;
}
