#include "commands.h"

int check_run(const struct options *options)
{
    struct options with_file = *options;
    with_file.config = options->operand;
    struct error error;
    struct settings *settings = options_load_settings(&with_file, &error);
    if (!settings) {
        return command_fail(EXIT_USAGE, &error);
    }
    struct buffer out = {0};
    size_t count = settings->signals.count;
    buffer_printf(&out, "%s: valid, with %zu signal%s\n", options->operand, count,
                  count == 1 ? "" : "s");
    settings_free(settings);
    return command_print(&out);
}
