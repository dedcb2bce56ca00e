/* Runs the scripts in this folder, whose language README.md describes. */
#include "../unit/unit.h"
#include "claim.h"
#include "freshet/base/number.h"

#include <glob.h>
#include <stdio.h>

struct run {
    const char *path;
    size_t line;
    size_t failures;
    struct world world;
    struct process process;
    millis interval;
    struct buffer yaml;
    bool is_loaded; /* the process runs with `yaml` */
    bool is_in_yaml;
};

static bool is(const char *word, const char *expected)
{
    return strcmp(word, expected) == 0;
}

static char *next_word(char **rest)
{
    char *word = strsep(rest, " ");
    REQUIRE(word);
    return word;
}

static millis next_duration(char **rest)
{
    millis duration;
    REQUIRE(time_parse_duration(text_of(next_word(rest)), &duration));
    return duration;
}

static void pass(struct run *run, millis duration)
{
    world_advance(&run->world, duration);
    process_read(&run->process, NULL);
}

static void restart(struct run *run)
{
    process_stop(&run->process);
    run->process = process_start(&run->world, run->yaml.data);
    process_read(&run->process, NULL);
}

static void load(struct run *run)
{
    if (run->process.signals) {
        struct process next = process_inherit(&run->process, run->yaml.data);
        process_stop(&run->process);
        run->process = next;
    } else {
        run->process = process_start(&run->world, run->yaml.data);
    }
    run->is_loaded = true;
}

static void end_scenario(struct run *run)
{
    if (run->process.signals) {
        process_stop(&run->process);
    }
    arena_free(&run->world.arena);
    run->world = (struct world){.now = WORLD_START};
    run->interval = 10 * SECOND;
}

static void change_series(struct run *run, const char *command, struct pod *pod, char *arguments)
{
    struct world *world = &run->world;
    struct metric *metric = world_metric(world, pod, next_word(&arguments));
    if (is(command, "drop")) {
        metric->is_exposed = false;
        return;
    }
    double number;
    REQUIRE(number_parse(text_of(arguments), &number));
    if (is(command, "set")) {
        world_expose(world, metric, number, metric->slope);
    } else {
        REQUIRE(is(command, "grow"));
        world_expose(world, metric, metric_value(metric, world->now), number);
    }
}

static void change_pod(struct run *run, const char *command, const char *name,
                       const char *arguments)
{
    struct pod *pod = world_pod(&run->world, text_of(name), run->interval);
    if (arguments) {
        change_series(run, command, pod, arena_printf(&run->world.arena, "%s", arguments));
    } else if (is(command, "fail") || is(command, "recover")) {
        pod->state = is(command, "fail") ? POD_FAILING : POD_ANSWERING;
    } else if (is(command, "leave") || is(command, "vanish")) {
        pod->state = is(command, "leave") ? POD_LEAVING : POD_GONE;
    } else {
        REQUIRE(is(command, "stamped") || is(command, "pushed"));
        pod->has_markers = false;
        pod->has_up = is(command, "stamped");
    }
}

static void change_pods(struct run *run, const char *command, char *rest)
{
    for (char *names = next_word(&rest); names;) {
        char *last = strsep(&names, ",");
        const char *first = strsep(&last, "-");
        if (!last) {
            change_pod(run, command, first, rest);
            continue;
        }
        for (long i = strtol(first + 1, NULL, 10); i <= strtol(last, NULL, 10); i++) {
            change_pod(run, command, arena_printf(&run->world.arena, "%c%ld", *first, i), rest);
        }
    }
}

static bool judge(struct run *run, const char *claim, struct observation observation)
{
    bool holds = claim_holds(claim, &observation);
    if (!holds) {
        print_error("%s:%zu: at %s, expected %s, but got %s\n", run->path, run->line,
                    time_describe(run->world.now - WORLD_START).text, claim,
                    observation.words.data);
        run->failures++;
    }
    buffer_free(&observation.words);
    return holds;
}

static struct observation observe(struct run *run, const char *command, char *subject)
{
    const struct process *process = &run->process;
    millis now = run->world.now;
    if (is(command, "expect") || is(command, "earlier")) {
        millis time = is(command, "earlier") ? now - next_duration(&subject) : now;
        return observe_query(process, subject, time);
    }
    if (is(command, "stored")) {
        return observe_number((double)store_series_count(signals_store(process->signals)));
    }
    struct signal *signal = signals_find(process->signals, text_of(subject));
    REQUIRE(signal);
    if (is(command, "covered")) {
        return observe_number(time_seconds(now - signal_covered_since(signal, now)));
    }
    REQUIRE(is(command, "report") || is(command, "explain"));
    return observe_report(process, signal, is(command, "explain"));
}

static void check(struct run *run, char *line, const char *claim)
{
    const char *command = next_word(&line);
    if (!is(command, "during")) {
        judge(run, claim, observe(run, command, line));
        return;
    }
    bool holds = true;
    for (millis left = next_duration(&line); left > 0; left -= SECOND) {
        pass(run, SECOND);
        holds = holds && judge(run, claim, observe_query(&run->process, line, run->world.now));
    }
}

static void act(struct run *run, char *line)
{
    const char *command = next_word(&line);
    if (is(command, "wait")) {
        for (millis left = next_duration(&line); left > 0; left -= SECOND) {
            pass(run, time_min(left, SECOND));
        }
    } else if (is(command, "skip")) {
        pass(run, next_duration(&line));
    } else if (is(command, "every")) {
        run->interval = next_duration(&line);
    } else if (is(command, "stop") || is(command, "wipe")) {
        world_stop(&run->world, is(command, "wipe"));
    } else if (is(command, "cut") || is(command, "start")) {
        run->world.is_cut_off = is(command, "cut");
        run->world.is_stopped = false;
    } else if (is(command, "restart")) {
        restart(run);
    } else {
        change_pods(run, command, line);
    }
}

static void run_line(struct run *run, char *line)
{
    bool was_in_yaml = run->is_in_yaml;
    run->is_in_yaml = text_starts_with(text_of(line), "  ");
    if (run->is_in_yaml) {
        if (!was_in_yaml) {
            buffer_clear(&run->yaml);
        }
        buffer_printf(&run->yaml, "%s\n", line + 2);
    } else if (text_starts_with(text_of(line), "scenario ")) {
        end_scenario(run);
        run->is_loaded = false;
    } else if (is(line, "reload")) {
        run->is_loaded = false;
    } else if (*line && *line != '#') {
        if (!run->is_loaded) {
            load(run);
        }
        char *arrow = strstr(line, " => ");
        if (arrow) {
            *arrow = '\0';
            check(run, line, arrow + strlen(" => "));
        } else {
            act(run, line);
        }
    }
}

static void run_file(void **state)
{
    struct run run = {.path = *state};
    FILE *file = fopen(run.path, "r");
    REQUIRE(file);
    char *line = NULL;
    size_t capacity = 0;
    while (getline(&line, &capacity, file) > 0) {
        line[strcspn(line, "\n")] = '\0';
        run.line++;
        run_line(&run, line);
    }
    free(line);
    fclose(file);
    end_scenario(&run);
    buffer_free(&run.yaml);
    assert_int_equal(run.failures, 0);
}

int main(void)
{
    struct arena arena = {0};
    const char *root = getenv("FRESHET_SOURCE");
    glob_t found;
    REQUIRE(glob(arena_printf(&arena, "%s/tests/scenarios/*.scenario", root ? root : "."), 0, NULL,
                 &found) == 0);
    int failures = 0;
    for (size_t i = 0; i < found.gl_pathc; i++) {
        const struct CMUnitTest tests[] = {
            {strrchr(found.gl_pathv[i], '/') + 1, run_file, .initial_state = found.gl_pathv[i]},
        };
        failures += cmocka_run_group_tests(tests, NULL, NULL);
    }
    globfree(&found);
    arena_free(&arena);
    return failures > 0;
}
