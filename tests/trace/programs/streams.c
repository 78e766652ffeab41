/* stdio, ending with a stream that only exit flushes. */
#include "common.h"
#include <wchar.h>

int main(void) {
    FILE *stream = fopen("text", "w");
    fprintf(stream, "%d\n", 1234);
    fwrite_unlocked(data, 1, 10, stream);
    stream = freopen("other", "w+", stream);
    fputs("12 34", stream);
    rewind(stream);
    int number;
    assert(fscanf(stream, "%d", &number) == 1);
    fclose(stream);
    stream = fopen("wide", "w");
    fwprintf(stream, L"wide");
    fclose(stream);
    fputs("late", fopen("text", "a"));
}
