#include "freshet/base/memory.h"

#include "flags.h"

#include <stdio.h>

struct command {
    const char *name;    /* empty for the one that runs when none is named */
    const char *operand; /* what it takes after its name, or "" */
    unsigned flags;
    int (*run)(const struct options *options);
    const char *summary;
};

static const struct command commands[] = {
    {"", "", FLAGS_CONFIG | FLAGS_OVERRIDES, serve_run, "Run the proxy"},
    {"check", "FILE", FLAGS_OVERRIDES, check_run, "Validate a configuration; no network"},
    {"advise", "", FLAGS_CLIENT, advise_run, "Show the lag budget of each polled query"},
    {"explain", "QUERY", FLAGS_CLIENT, explain_run, "Show the backends behind an answer"},
    {"keda", "SIGNAL", FLAGS_CONFIG | FLAGS_OVERRIDES | FLAGS_KEDA, keda_run,
     "Print a KEDA ScaledObject for a signal; no network"},
    {"schema", "", FLAGS_SCHEMA, schema_run, "Print the configuration's JSON Schema"},
};

static const struct command *find_command(const char *name)
{
    for (size_t i = 0; i < COUNT_OF(commands); i++) {
        if (strcmp(commands[i].name, name) == 0) {
            return &commands[i];
        }
    }
    return NULL;
}

static void write_usage(struct buffer *out, const struct command *command)
{
    buffer_printf(out, "  freshet %-7s %-7s %s\n", command->name, command->operand,
                  command->summary);
}

/* The command may be NULL. */
static int print_help(const struct command *command)
{
    struct buffer out = {0};
    if (command && *command->name) {
        buffer_add_string(&out, "Usage:\n");
        write_usage(&out, command);
    } else {
        buffer_add_string(&out, "freshet is a proxy between Prometheus and autoscalers.\n\n"
                                "Usage (each command has its own --help):\n");
        for (size_t i = 0; i < COUNT_OF(commands); i++) {
            write_usage(&out, &commands[i]);
        }
    }
    buffer_add_string(&out, "\nFlags:\n");
    flags_write_help(&out, FLAGS_GENERAL | (command ? command->flags : 0));
    buffer_add_string(&out, "\nExit status: 0 on success, 2 for a usage or configuration error, "
                            "1 for any other failure.\n");
    return command_print(&out);
}

static int print_version(void)
{
    struct buffer out = {0};
    buffer_add_string(&out, "freshet " PACKAGE_VERSION "\n");
    return command_print(&out);
}

static int fail_usage(const struct error *error)
{
    fprintf(stderr, "freshet: %s; see `freshet --help`\n", error->message);
    return EXIT_USAGE;
}

static bool check_usage(struct command_line *line, const struct command *command,
                        struct error *error)
{
    if (!command) {
        /* Anything but a word may be a URL with a password in it. */
        const char *word = line->word_count > 0 ? line->words[0] : "";
        return labels_is_plain_name(text_of(word))
                   ? FAIL(error, ERROR_INVALID, "unknown command `%s`", word)
                   : FAIL(error, ERROR_INVALID,
                          "expected a command; a file goes after --config, a URL after --upstream");
    }
    if (*command->operand) {
        if (line->word_count != 2) {
            return FAIL(error, ERROR_INVALID, "`%s` takes one %s, quoted if it holds a space",
                        command->name, command->operand);
        }
        line->options.operand = line->words[1];
    } else if (line->word_count > 1) {
        return FAIL(error, ERROR_INVALID, "`%s` takes only flags", command->name);
    }
    return flags_check(line, command->flags, error);
}

static int dispatch(struct command_line *line)
{
    const struct command *command = find_command(line->word_count > 0 ? line->words[0] : "");
    if (line->options.help) {
        return print_help(command);
    }
    if (line->options.version) {
        return print_version();
    }
    struct error error;
    return check_usage(line, command, &error) ? command->run(&line->options) : fail_usage(&error);
}

int main(int argc, char **argv)
{
    struct command_line line = {0};
    struct error error;
    int status = flags_parse(&line, argc, argv, &error) ? dispatch(&line) : fail_usage(&error);
    flags_free(&line);
    return status;
}
