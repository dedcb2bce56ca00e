/* The status page at /. It is static, and fills itself from /api/v1/overview and explain. */
#include "page.h"

#include "routes.h"

/* Nothing inline and nothing from elsewhere. With trusted types, no string can become markup. */
#define POLICY                                                                                     \
    "default-src 'none'; script-src 'self'; style-src 'self'; connect-src 'self'; "                \
    "img-src data:; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; "                 \
    "require-trusted-types-for 'script'"

static const struct file {
    const char *path;
    const char *content_type;
    const unsigned char *content;
} files[] = {
    {"/", "text/html; charset=utf-8", page_html},
    {"/page.css", "text/css; charset=utf-8", page_css},
    {"/page.js", "text/javascript; charset=utf-8", page_js},
};

void serve_page(struct exchange *exchange)
{
    const struct file *file = files;
    for (size_t i = 0; i < COUNT_OF(files); i++) {
        file = text_is(exchange->path, files[i].path) ? &files[i] : file;
    }
    struct http_request *request = exchange->request;
    http_add_header(request, "Content-Security-Policy", TEXT(POLICY));
    http_add_header(request, "X-Content-Type-Options", TEXT("nosniff"));
    http_add_header(request, "Cache-Control", TEXT("no-cache"));
    http_reply(request, 200, file->content_type, text_of((const char *)file->content));
}
