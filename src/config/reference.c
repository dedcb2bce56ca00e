#include "freshet/config/describe.h"

#include "field.h"

static void write_type(struct buffer *out, const struct field *field)
{
    if (field->shape != SHAPE_ONE) {
        buffer_add_string(out, field->shape == SHAPE_LIST ? "list: " : "map by name: ");
    }
    if (!field->choices) {
        bool is_bounded = field->excludes_minimum || field->maximum > 0;
        buffer_printf(out, "%s%s", field->type ? field->type->name : "section",
                      is_bounded ? ", " : "");
    }
    field_write_range(out, field);
}

static void write_row(struct buffer *out, const struct field *field)
{
    buffer_printf(out, "| `%s` | ", field->key);
    write_type(out, field);
    if (field->preset) {
        buffer_printf(out, " | `%s`", field->preset);
    } else if (field->is_required || field->otherwise) {
        buffer_printf(out, " | %s", field->is_required ? "required" : field->otherwise);
    } else {
        buffer_add_string(out, " |");
    }
    buffer_printf(out, " | %s", field->help);
    if (field->needs) {
        buffer_printf(out, " Needs `%s`.", field->needs);
    }
    if (field->excludes) {
        buffer_printf(out, " Not with `%s`.", field->excludes);
    }
    buffer_add_string(out, " |\n");
}

static void write_section(struct buffer *out, const struct section *section, const char *path)
{
    static const char *const suffixes[] = {
        [SHAPE_ONE] = "",
        [SHAPE_LIST] = "[]",
        [SHAPE_NAMED] = ".NAME",
    };
    buffer_add_string(out, "| Key | Type | Default | Meaning |\n|---|---|---|---|\n");
    for (size_t i = 0; i < section->field_count; i++) {
        write_row(out, &section->fields[i]);
    }
    for (size_t i = 0; i < section->field_count; i++) {
        const struct field *field = &section->fields[i];
        if (field->section) {
            struct buffer inner = {0};
            buffer_printf(&inner, "%s%s%s%s", path, *path ? "." : "", field->key,
                          suffixes[field->shape]);
            buffer_printf(out, "\n### `%s`\n\n", inner.data);
            write_section(out, field->section, inner.data);
            buffer_free(&inner);
        }
    }
}

void settings_write_reference(struct buffer *out)
{
    buffer_add_string(out, "### Top level\n\n");
    write_section(out, &settings_section, "");
}
