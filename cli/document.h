/* Text that is printed into memory and then written whole, and users' words in its markup. */
#pragma once

#include <stdio.h>

/* It must not move while it is open. */
typedef struct {
    FILE *stream;
    char *text;
    size_t size;
} document;

/* Exits if there is no memory for it. */
void document_open(document *page);

/* Closes it, and returns the exit status. "-" is standard output, and NULL is nowhere. */
int document_write(document *page, const char *path);

/* As the text or an attribute of XML or HTML. Any bytes will do. */
void print_markup(FILE *stream, const char *text);
