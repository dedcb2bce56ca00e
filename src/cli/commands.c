/* What the commands share. */
#include "commands.h"

#include "freshet/net/file.h"

#include <errno.h>
#include <stdio.h>

struct settings *options_load_settings(const struct options *options, struct error *error)
{
    struct buffer yaml = {0};
    struct settings *settings = NULL;
    if (!options->config || file_read(options->config, SETTINGS_MAX_BYTES, &yaml, error)) {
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
