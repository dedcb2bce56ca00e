#include "freshet/config/describe.h"

#include "commands.h"

int schema_run(const struct options *options)
{
    struct buffer out = {0};
    if (options->markdown) {
        settings_write_reference(&out);
    } else {
        settings_write_schema(&out);
    }
    return command_print(&out);
}
