/* Runs Prometheus's own test scripts, and parses queries that people autoscale on. */
#include "freshet/base/number.h"

#include "promql_fixture.h"
#include "unit.h"

#include <ctype.h>
#include <glob.h>
#include <math.h>
#include <stdio.h>
#include <unistd.h>

#define TOLERANCE 1e-6
#define LEAST_PASSED 500
#define LEAST_TRIGGER_QUERIES 126

struct lines ARRAY(char *);

struct runner {
    struct fixture fixture;
    struct arena scratch; /* for one command */
    size_t passed;
    size_t unsupported;
    size_t histograms;
    size_t failed;
};

/* One eval command. The expected series have a sample at each step that should give one. */
struct evaluation {
    const char *query;
    millis start;
    millis end;
    millis step;
    struct fixture expected;
    bool should_fail;
    bool is_ordered;
};

static const char *data_path(struct arena *arena, const char *name)
{
    const char *data = getenv("FRESHET_TEST_DATA");
    const char *source = getenv("FRESHET_SOURCE");
    const char *path =
        data ? arena_printf(arena, "%s/%s", data, name)
             : arena_printf(arena, "%s/../shared/data/%s", source ? source : ".", name);
    if (access(path, R_OK) != 0) {
        print_message("%s is missing; set FRESHET_TEST_DATA\n", path);
        arena_free(arena);
        skip();
    }
    return path;
}

/* Trimmed, and without comment lines. */
static struct lines read_lines(struct arena *arena, const char *path)
{
    FILE *file = fopen(path, "r");
    REQUIRE(file);
    struct lines lines = {0};
    char *line = NULL;
    size_t capacity = 0;
    for (ssize_t length; (length = getline(&line, &capacity, file)) >= 0;) {
        while (length > 0 && isspace((unsigned char)line[length - 1])) {
            line[--length] = '\0';
        }
        const char *start = line + strspn(line, " \t");
        ARENA_PUSH(arena, &lines, arena_printf(arena, "%s", *start == '#' ? "" : start));
    }
    free(line);
    fclose(file);
    return lines;
}

static struct text take_word(const char **rest)
{
    struct text word = {*rest, strcspn(*rest, " \t")};
    *rest += word.length + strspn(*rest + word.length, " \t");
    return word;
}

static millis take_duration(const char **rest)
{
    struct text word = take_word(rest);
    millis duration;
    REQUIRE(time_parse_duration(word, &duration) || time_parse_instant(word, &duration));
    return duration;
}

/* The labels end at the first blank outside braces. A scalar has none. */
static struct labels take_labels(struct arena *arena, const char **rest)
{
    const char *end = *rest;
    double number;
    if (number_parse(text_of(end), &number)) {
        return (struct labels){0};
    }
    for (bool in_braces = false, in_quotes = false; *end && (in_braces || !isblank(*end)); end++) {
        in_quotes ^= *end == '"';
        in_braces = in_quotes || *end == '{' || (in_braces && *end != '}');
        end += *end == '\\';
    }
    struct labels labels = fixture_labels(arena, (struct text){*rest, (size_t)(end - *rest)});
    *rest = end + strspn(end, " \t");
    return labels;
}

/* One term of a series: 1, 1x3, 1+2x3, _, _x3, stale, or a histogram in {{ }}. */
struct run {
    double value;
    double increment;
    long count;
    bool is_gap;
};

static struct run take_run(const char **rest)
{
    struct run run = {.count = 1, .is_gap = **rest == '_'};
    const char *c = *rest;
    char *end;
    if (text_starts_with(text_of(c), "stale")) {
        run.value = sample_marker(0).value;
    } else if (run.is_gap || text_starts_with(text_of(c), "0x")) {
        c++; /* 0x3 is a run of zeros, not a hexadecimal number */
    } else if (*c == '{') {
        run.value = FIXTURE_HISTOGRAM;
        do {
            c = strstr(c, "}}");
            REQUIRE(c);
            c += 2;
        } while (*c == '+' || *c == '-');
    } else {
        run.value = strtod(c, &end);
        REQUIRE(end > c);
        c = end;
    }
    if (*c == '+' || *c == '-') {
        struct text increment = {c, strcspn(c, "x")};
        REQUIRE(number_parse(increment, &run.increment));
        c += increment.length;
    }
    if (*c == 'x') {
        run.count = strtol(c + 1, NULL, 10) + !run.is_gap;
    }
    take_word(&c);
    *rest = c;
    return run;
}

static struct fixture_series *series_with(struct fixture *fixture, struct labels labels)
{
    ARRAY_EACH(series, &fixture->series) {
        if (labels_equal(series->labels, labels)) {
            return series;
        }
    }
    return NULL;
}

static struct fixture_series *load_series(struct fixture *fixture, const char *line, millis time,
                                          millis step)
{
    struct labels labels = take_labels(&fixture->arena, &line);
    struct fixture_series *series = series_with(fixture, labels);
    series = series ? series : fixture_add(fixture, labels);
    while (*line) {
        struct run run = take_run(&line);
        for (long i = 0; i < run.count; i++, time += step) {
            if (!run.is_gap) {
                /* A series that is given again replaces what it had from then on. */
                struct samples held = {series->samples.items, series->samples.count};
                series->samples.count = samples_until(held, time - 1).count;
                ARENA_PUSH(&fixture->arena, &series->samples, (struct sample){time, run.value});
            }
            if (run.increment != 0) {
                run.value += run.increment;
            }
        }
    }
    return series;
}

/* load_with_nhcb also makes a native histogram x of each x_bucket. */
static void add_native_twin(struct fixture *fixture, struct fixture_series bucket)
{
    struct text name = labels_get(bucket.labels, LABEL_NAME);
    struct text suffix = TEXT("_bucket");
    if (!memmem(name.data, name.length, suffix.data, suffix.length)) {
        return;
    }
    name.length -= suffix.length;
    struct fixture_series *twin =
        fixture_add(fixture, labels_set(&fixture->arena, bucket.labels, LABEL_NAME, name));
    ARRAY_EACH(sample, &bucket.samples) {
        ARENA_PUSH(&fixture->arena, &twin->samples,
                   (struct sample){sample->time, FIXTURE_HISTOGRAM});
    }
}

static bool is_close(double a, double b)
{
    return a == b || (isnan(a) && isnan(b)) || fabs(a - b) / (fabs(a) + fabs(b)) < TOLERANCE;
}

static bool is_as_expected(const struct evaluation *evaluation, millis time,
                           const struct elements *elements)
{
    size_t count = 0;
    ARRAY_EACH(series, &evaluation->expected.series) {
        struct samples samples = {series->samples.items, series->samples.count};
        samples = samples_after(samples_until(samples, time), time - 1);
        if (samples.count == 0) {
            continue;
        }
        size_t i = 0;
        while (i < elements->count && !labels_equal(elements->items[i].labels, series->labels)) {
            i++;
        }
        if (i == elements->count || !is_close(elements->items[i].value, samples.items->value) ||
            (evaluation->is_ordered && i != count)) {
            return false;
        }
        count++;
    }
    return count == elements->count;
}

/* NULL if all is as the script says. */
static const char *run_steps(struct runner *runner, const struct evaluation *evaluation,
                             const struct promql_query *query, struct error *error)
{
    const struct promql_source source = fixture_source(&runner->fixture);
    const char *problem = NULL;
    for (millis time = evaluation->start; time <= evaluation->end; time += evaluation->step) {
        struct promql_vector result;
        if (!promql_evaluate(query, &source, time, &runner->scratch, &result, error)) {
            return evaluation->should_fail ? NULL : error->message;
        }
        if (!is_as_expected(evaluation, time, &result.elements)) {
            problem = "wrong result";
        }
    }
    return evaluation->should_fail ? "should have failed" : problem;
}

static const char *run_evaluation(struct runner *runner, struct evaluation *evaluation, char **body,
                                  size_t count, struct error *error)
{
    struct promql_query *query = promql_parse(text_of(evaluation->query), error);
    if (!query) {
        runner->passed += evaluation->should_fail;
        return evaluation->should_fail ? NULL : error->message;
    }
    const char *problem = NULL;
    if (promql_check_supported(query, error)) {
        for (size_t i = 0; i < count; i++) {
            if (!text_starts_with(text_of(body[i]), "expect ")) {
                load_series(&evaluation->expected, body[i], evaluation->start, evaluation->step);
            }
        }
        runner->fixture.has_met_histogram = false;
        problem = run_steps(runner, evaluation, query, error);
        problem = runner->fixture.has_met_histogram ? NULL : problem;
        runner->histograms += runner->fixture.has_met_histogram;
        runner->passed += !problem && !runner->fixture.has_met_histogram;
    } else {
        runner->unsupported++;
    }
    promql_free(query);
    return problem;
}

static struct evaluation read_evaluation(const char *rest, char **body, size_t count)
{
    struct evaluation evaluation = {.should_fail = text_is(take_word(&rest), "eval_fail"),
                                    .step = 1};
    bool is_range = text_is(take_word(&rest), "range");
    take_word(&rest);
    evaluation.start = evaluation.end = take_duration(&rest);
    if (is_range) {
        take_word(&rest);
        evaluation.end = take_duration(&rest);
        take_word(&rest);
        evaluation.step = take_duration(&rest);
    }
    evaluation.query = rest;
    for (size_t i = 0; i < count; i++) {
        evaluation.should_fail |= text_starts_with(text_of(body[i]), "expect fail");
        evaluation.is_ordered |= text_starts_with(text_of(body[i]), "expect ordered");
    }
    return evaluation;
}

/* Gives what went wrong, or NULL. */
static const char *run_command(struct runner *runner, const char *line, char **body, size_t count,
                               struct error *error)
{
    const char *rest = line;
    struct text command = take_word(&rest);
    if (text_starts_with(command, "eval")) {
        struct evaluation evaluation = read_evaluation(line, body, count);
        const char *problem = run_evaluation(runner, &evaluation, body, count, error);
        arena_free(&evaluation.expected.arena);
        arena_reset(&runner->scratch);
        return problem;
    }
    if (!text_starts_with(command, "load")) {
        return "unknown command";
    }
    millis step = take_duration(&rest);
    for (size_t i = 0; i < count; i++) {
        const struct fixture_series *series = load_series(&runner->fixture, body[i], 0, step);
        if (text_is(command, "load_with_nhcb")) {
            add_native_twin(&runner->fixture, *series);
        }
    }
    return NULL;
}

static void clear(struct runner *runner)
{
    arena_free(&runner->fixture.arena);
    runner->fixture = (struct fixture){0};
}

static void run_script(struct runner *runner, const char *path, const struct lines *lines)
{
    for (size_t i = 0; i < lines->count; i++) {
        const char *line = lines->items[i];
        if (strcmp(line, "clear") == 0) {
            clear(runner);
        } else if (*line) {
            size_t count = 0;
            while (i + count + 1 < lines->count && *lines->items[i + count + 1]) {
                count++;
            }
            struct error error;
            const char *problem = run_command(runner, line, lines->items + i + 1, count, &error);
            if (problem) {
                print_message("%s:%zu: %s: %s\n", path, i + 1, line, problem);
                runner->failed++;
            }
            i += count;
        }
    }
    clear(runner);
}

TEST(scripts_give_the_expected_results)
{
    struct arena arena = {0};
    struct runner runner = {0};
    glob_t scripts;
    const char *pattern = arena_printf(&arena, "%s/*.test", data_path(&arena, "promqltest"));
    REQUIRE(glob(pattern, 0, NULL, &scripts) == 0);
    for (size_t i = 0; i < scripts.gl_pathc; i++) {
        struct lines lines = read_lines(&arena, scripts.gl_pathv[i]);
        run_script(&runner, scripts.gl_pathv[i], &lines);
    }
    print_message("%zu passed, %zu failed, %zu out of subset (%zu for native histograms)\n",
                  runner.passed, runner.failed, runner.unsupported + runner.histograms,
                  runner.histograms);
    globfree(&scripts);
    arena_free(&runner.scratch);
    arena_free(&arena);
    assert_int_equal(runner.failed, 0);
    assert_true(runner.passed >= LEAST_PASSED);
}

TEST(trigger_queries_parse)
{
    struct arena arena = {0};
    struct lines lines = read_lines(&arena, data_path(&arena, "trigger-queries.txt"));
    assert_true(lines.count >= LEAST_TRIGGER_QUERIES);
    ARRAY_EACH(line, &lines) {
        struct error error;
        struct promql_query *query = promql_parse(text_of(*line), &error);
        if (!query) {
            fail_msg("%s: %s", *line, error.message);
        }
        promql_free(query);
    }
    arena_free(&arena);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(scripts_give_the_expected_results),
        cmocka_unit_test(trigger_queries_parse),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
