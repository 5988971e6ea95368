#include "cli/document.h"

#include <stdlib.h>

#include "cli/command.h"

void document_open(document *page)
{
    page->stream = needed(open_memstream(&page->text, &page->size));
}

int document_write(document *page, const char *path)
{
    roccv_error error;
    bool is_whole = !ferror(page->stream);
    int status =
        fclose(page->stream) != 0 || !is_whole ? complain(ROCCV_MACHINE_FAILED, "out of memory")
        : !path || roccv_write_file(path, page->text, page->size, &error) ? ROCCV_OK
                                                                          : complain_of(&error);
    free(page->text);
    return status;
}

/* XML has no way to hold most control characters. */
void print_markup(FILE *stream, const char *text)
{
    char *valid = needed(roccv_as_utf8(text));
    for (const char *at = valid; *at; at++)
        if (strchr("<>&\"'\n\t", *at))
            fprintf(stream, "&#%d;", *at);
        else if ((unsigned char)*at < ' ')
            fprintf(stream, "\\x%02x", *at);
        else
            fputc(*at, stream);
    free(valid);
}
