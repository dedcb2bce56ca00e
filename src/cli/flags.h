/* The flags of every command, and their help. */
#ifndef FRESHET_CLI_FLAGS_H
#define FRESHET_CLI_FLAGS_H

#include "commands.h"

/* A command takes whole groups of flags. */
enum flag_group {
    FLAGS_GENERAL = 1 << 0,
    FLAGS_CONFIG = 1 << 1,
    FLAGS_OVERRIDES = 1 << 2,
    FLAGS_CLIENT = 1 << 3, /* for commands that ask a running freshet */
    FLAGS_KEDA = 1 << 4,
    FLAGS_SCHEMA = 1 << 5,
};

/* A zeroed one is ready for flags_parse(). It is freed whether or not that succeeds. */
struct command_line {
    struct options options;
    char **words; /* what is not a flag: the command and its operand */
    size_t word_count;
    uint32_t given; /* one bit for each flag */
};

bool flags_parse(struct command_line *line, int argc, char **argv, struct error *error);
void flags_free(struct command_line *line);

/* Fails if a flag outside these groups was given. */
bool flags_check(const struct command_line *line, unsigned groups, struct error *error);

void flags_write_help(struct buffer *out, unsigned groups);

#endif
