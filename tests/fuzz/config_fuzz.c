/* Any bytes give either sound settings or an error that names the file. */
#include "freshet/config/load.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct error error;
    struct text yaml = {(const char *)data, size};
    struct settings *settings = settings_load(yaml, "etc/f.yaml", NULL, &error);
    if (!settings) {
        if (!text_starts_with(text_of(error.message), "etc/f.yaml:")) {
            abort();
        }
        return 0;
    }
    ARRAY_EACH(signal, &settings->signals) {
        int sources = (signal->input != NULL) + (signal->expr != NULL) + !!signal->saturation.count;
        if (sources != 1 || !labels_is_plain_metric_name(signal->name)) {
            abort();
        }
    }
    settings_free(settings);
    return 0;
}
