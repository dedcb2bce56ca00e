/* What the commands share. */
#include "commands.h"

#include <errno.h>
#include <stdio.h>

#define READ_SIZE 65536

/* Stops just past the limit, which the loader then reports. */
static bool read_file(const char *path, struct buffer *contents, struct error *error)
{
    FILE *file = fopen(path, "re");
    if (!file) {
        return FAIL(error, ERROR_INVALID, "%s: %s", path, strerror(errno));
    }
    while (!feof(file) && !ferror(file) && contents->length <= SETTINGS_MAX_BYTES) {
        buffer_commit(contents, fread(buffer_reserve(contents, READ_SIZE), 1, READ_SIZE, file));
    }
    bool is_read = !ferror(file) || FAIL(error, ERROR_INVALID, "%s: %s", path, strerror(errno));
    fclose(file);
    return is_read;
}

struct settings *options_load_settings(const struct options *options, struct error *error)
{
    struct buffer yaml = {0};
    struct settings *settings = NULL;
    if (!options->config || read_file(options->config, &yaml, error)) {
        settings = settings_load(buffer_text(&yaml), options->config, &options->overrides, error);
    }
    buffer_free(&yaml);
    return settings;
}

int command_fail(int status, const struct error *error)
{
    fprintf(stderr, "freshet: %s\n", error->message);
    return status;
}

int command_print(struct buffer *out)
{
    struct text text = buffer_text(out);
    int status = EXIT_SUCCESS;
    if (fwrite(text.data, 1, text.length, stdout) != text.length || fflush(stdout) != 0) {
        struct error error;
        error_format(&error, ERROR_SYSTEM, "cannot write the output: %s", strerror(errno));
        status = command_fail(EXIT_FAILURE, &error);
    }
    buffer_free(out);
    return status;
}
