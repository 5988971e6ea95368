#include "cli/junit.h"

#include "cli/command.h"

static void print_attribute(FILE *stream, const char *name, const char *text)
{
    fprintf(stream, " %s=\"", name);
    print_markup(stream, text);
    fputc('"', stream);
}

void junit_add(junit_report *report, const char *group, const char *name, case_outcome outcome,
               const char *message)
{
    static const char *const elements[CASE_OUTCOMES] = {NULL, "failure", "error", "skipped"};
    if (!report->path)
        return;
    if (!report->cases.stream)
        document_open(&report->cases);
    FILE *stream = report->cases.stream;
    report->counts[outcome]++;
    fputs("    <testcase", stream);
    print_attribute(stream, "classname", group);
    print_attribute(stream, "name", name);
    if (outcome == CASE_PASSED) {
        fputs("/>\n", stream);
        return;
    }
    fprintf(stream, "><%s", elements[outcome]);
    print_attribute(stream, "message", message);
    fputc('>', stream);
    print_markup(stream, message);
    fprintf(stream, "</%s></testcase>\n", elements[outcome]);
}

int junit_finish(junit_report *report, const char *suite, int status)
{
    const size_t *counts = report->counts;
    if (!report->path)
        return status;
    if (status != ROCCV_OK && counts[CASE_FAILED] + counts[CASE_BROKEN] == 0)
        junit_add(report, suite, suite, CASE_BROKEN, last_complaint());
    document page;
    document_open(&page);
    fprintf(page.stream,
            "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<testsuites>\n  <testsuite name=\"%s\" "
            "tests=\"%zu\" failures=\"%zu\" errors=\"%zu\" skipped=\"%zu\">\n",
            suite,
            counts[CASE_PASSED] + counts[CASE_FAILED] + counts[CASE_BROKEN] + counts[CASE_SKIPPED],
            counts[CASE_FAILED], counts[CASE_BROKEN], counts[CASE_SKIPPED]);
    if (report->cases.stream) {
        fflush(report->cases.stream);
        fwrite(report->cases.text, 1, report->cases.size, page.stream);
        status = imax(status, document_write(&report->cases, NULL));
    }
    fputs("  </testsuite>\n</testsuites>\n", page.stream);
    return imax(status, document_write(&page, report->path));
}
