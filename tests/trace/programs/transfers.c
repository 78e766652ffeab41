/* Every way to read and write. */
#include "common.h"
#include <sys/sendfile.h>
#include <sys/uio.h>

int main(int argc, char **argv) {
    (void)argv;
    /* Values that the compiler cannot know make it use the fortified functions. */
    size_t one = (size_t)argc;
    struct iovec parts[] = {{data, 1}, {data, 2}};
    int out = create("file");
    put(out, 10);
    assert(pwrite(out, data, 5, 100) == 5);
    assert(writev(out, parts, 2) == 3);
    assert(pwritev(out, parts, 2, 200) == 3);
    assert(pwritev2(out, parts, 2, -1, 0) == 3);

    int in = openat(AT_FDCWD, "file", argc - 1), copy = create("copy");
    assert(read(in, data, one) == 1);
    assert(pread(in, data, 10 * one, 200) == 3);
    assert(readv(in, parts, 2) == 3);
    assert(preadv(in, parts, 2, 50) == 3);
    off_t offset = 20;
    assert(sendfile(copy, in, &offset, 7) == 7);
    assert(copy_file_range(in, NULL, copy, NULL, 8, 0) == 8);
    assert(read(in, data, one) == 1);
    put(copy, 1);
}
