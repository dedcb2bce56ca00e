/* freshet explain: /api/v1/explain, for a terminal. */
#include "client.h"
#include "columns.h"
#include "freshet/base/memory.h"

#include <math.h>

struct printer {
    struct buffer *out;
    struct arena arena;
};

/* Every line goes through here, because labels and messages are other people's text. */
#define LINE(...) print_line(printer, arena_printf(&printer->arena, __VA_ARGS__))

static void print_line(struct printer *printer, const char *line)
{
    columns_escape(printer->out, text_of(line));
    buffer_add_byte(printer->out, '\n');
}

static const char *spell_number(struct printer *printer, double value)
{
    return isnan(value) ? "-" : arena_printf(&printer->arena, "%g", value);
}

static const char *spell_age(struct printer *printer, double seconds)
{
    millis age;
    if (!time_from_seconds(seconds, &age)) {
        return "-";
    }
    return age < MINUTE
               ? arena_printf(&printer->arena, "%.1fs", seconds)
               : arena_printf(&printer->arena, "%s", time_describe(time_floor(age, SECOND)).text);
}

/* Labels as `a="b", c="d"`, and counts as `2 fresh, 1 held`. */
static const char *spell_members(struct printer *printer, const cJSON *object)
{
    struct buffer spelled = {0};
    const cJSON *member;
    cJSON_ArrayForEach(member, object) {
        buffer_add_string(&spelled, spelled.length ? ", " : "");
        if (cJSON_IsString(member)) {
            buffer_printf(&spelled, "%s=", member->string);
            buffer_add_quoted(&spelled, text_of(member->valuestring));
        } else {
            buffer_printf(&spelled, "%.0f %s", member->valuedouble, member->string);
        }
    }
    return arena_take(&printer->arena, &spelled).data;
}

static void print_steps(struct printer *printer, const char *first, const char *others,
                        const cJSON *owner)
{
    const cJSON *step;
    cJSON_ArrayForEach(step, client_member(owner, "steps")) {
        LINE("%s%s", first, cJSON_IsString(step) ? step->valuestring : "");
        first = others;
    }
}

static const char *spell_result(struct printer *printer, const cJSON *answer)
{
    double elements = client_number(answer, "elements");
    double value = client_number(answer, "value");
    if (elements > 1) {
        return arena_printf(&printer->arena, "%.0f elements, where a scaler needs one", elements);
    }
    if (elements == 0) {
        return "empty, which a scaler reads as 0";
    }
    return isnan(value) ? "not a finite number" : spell_number(printer, value);
}

static void print_answer(struct printer *printer, const cJSON *answer)
{
    const char *outcome = client_string(answer, "outcome");
    const char *error = client_string(answer, "error");
    double status = client_number(answer, "status");
    double age = client_number(answer, "age");
    if (!*error) {
        LINE("Answer   %s (%s%s)", spell_result(printer, answer), outcome,
             isnan(age) ? ""
                        : arena_printf(&printer->arena, "; data %s old", spell_age(printer, age)));
        return;
    }
    LINE("Answer   %s%s", outcome,
         isnan(status) ? "" : arena_printf(&printer->arena, ", with status %.0f", status));
    LINE("Cause    %s", error);
}

static void print_backends(struct printer *printer, const cJSON *owner)
{
    static const char *const headings[] = {"",       "BACKEND", "STATE",  "VALUE",
                                           "WEIGHT", "AGE",     "TARGET", "NOTE"};
    const cJSON *backends = client_member(owner, "backends");
    if (cJSON_GetArraySize(backends) == 0) {
        return;
    }
    struct columns table = {.count = COUNT_OF(headings)};
    columns_add_row(&table, headings);
    const cJSON *backend;
    cJSON_ArrayForEach(backend, backends) {
        const char *target = client_string(backend, "target");
        const char *const cells[] = {
            "",
            spell_members(printer, client_member(backend, "labels")),
            client_string(backend, "state"),
            spell_number(printer, client_number(backend, "value")),
            spell_number(printer, client_number(backend, "weight")),
            spell_age(printer, client_number(backend, "age")),
            *target ? target : "-",
            client_string(backend, "reason"),
        };
        columns_add_row(&table, cells);
    }
    columns_finish(&table, printer->out);
    double unshown = client_number(owner, "backend_count") - cJSON_GetArraySize(backends);
    if (unshown > 0) {
        LINE("  and %.0f more, none in a worse state", unshown);
    }
    const char *shared = spell_members(printer, client_member(owner, "shared_labels"));
    if (*shared) {
        LINE("  all have %s", shared);
    }
}

/* `told` is the cause of the whole answer, which is not said twice. */
static void print_group(struct printer *printer, const cJSON *group, const char *told)
{
    const char *name = client_string(group, "name");
    const char *standing = client_string(group, "standing");
    const char *refusal = client_string(group, "refusal");
    const char *counts = spell_members(printer, client_member(group, "counts"));
    const char *value = spell_number(printer, client_number(group, "value"));
    buffer_add_byte(printer->out, '\n');
    LINE("%s%s%s (%s%s%s)", name, *refusal ? "" : " = ", *refusal ? "" : value, standing,
         *counts ? ": " : "", counts);
    if (*refusal && strcmp(refusal, told) != 0) {
        LINE("  %s", refusal);
    }
    print_backends(printer, group);
    print_steps(printer, "  > ", "  > ", group);
}

static void print_selector(struct printer *printer, const cJSON *selector, const char *told)
{
    const char *text = client_string(selector, "selector");
    const char *note = client_string(selector, "note");
    const cJSON *groups = client_member(selector, "groups");
    if (*note || !groups) {
        buffer_add_byte(printer->out, '\n');
        LINE("%s (%s)", text,
             *note ? client_string(selector, "presence")
                   : spell_members(printer, client_member(selector, "counts")));
    }
    if (*note) {
        LINE("  %s", note);
    }
    print_backends(printer, selector);
    const cJSON *group;
    cJSON_ArrayForEach(group, groups) {
        print_group(printer, group, told);
    }
    double unshown = client_number(selector, "group_count") - cJSON_GetArraySize(groups);
    if (unshown > 0) {
        buffer_add_byte(printer->out, '\n');
        LINE("%s has %.0f more groups, none worse; add a label to see one", text, unshown);
    }
}

static void print_explanation(struct buffer *out, const cJSON *data)
{
    struct printer *printer = &(struct printer){.out = out};
    const cJSON *answer = client_member(data, "answer");
    LINE("Query    %s", client_string(data, "query"));
    print_answer(printer, answer);
    print_steps(printer, "Why      ", "         ", data);
    const cJSON *selector;
    cJSON_ArrayForEach(selector, client_member(data, "selectors")) {
        print_selector(printer, selector, client_string(answer, "error"));
    }
    arena_free(&printer->arena);
}

int explain_run(const struct options *options)
{
    struct form_field query = {TEXT("query"), text_of(options->operand)};
    const struct form form = {&query, 1, 1};
    return client_run(options, "/api/v1/explain", &form, print_explanation);
}
