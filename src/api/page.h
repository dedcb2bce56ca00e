/* The files of src/api/page, each followed by a NUL. The build generates their definitions. */
#ifndef FRESHET_API_PAGE_H
#define FRESHET_API_PAGE_H

extern const unsigned char page_html[];
extern const unsigned char page_css[];
extern const unsigned char page_js[];

#endif
