/* A form that decodes gives the same fields after it is encoded again. */
#include "freshet/wire/form.h"

#include "wire_fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct arena arena = {0};
    struct form form = {0};
    struct error error;
    if (form_decode(&arena, (struct text){(const char *)data, size}, &form, &error)) {
        struct buffer encoded = {0};
        ARRAY_EACH(field, &form) {
            form_encode(&encoded, field->name, field->value);
        }
        struct form again = {0};
        fuzz_require(form_decode(&arena, buffer_text(&encoded), &again, &error));
        fuzz_require(again.count == form.count);
        for (size_t i = 0; i < form.count; i++) {
            fuzz_require(text_equal(form.items[i].name, again.items[i].name));
            fuzz_require(text_equal(form.items[i].value, again.items[i].value));
        }
        buffer_free(&encoded);
    }
    arena_free(&arena);
    return 0;
}
