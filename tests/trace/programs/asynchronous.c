/* POSIX aio. */
#include "common.h"
#include <aio.h>

int main(void) {
    struct aiocb request = {
        .aio_fildes = create("file"), .aio_buf = data, .aio_nbytes = 100, .aio_offset = 50};
    assert(!aio_write(&request));
    aio_suspend((const struct aiocb *[]){&request}, 1, NULL);
    assert(aio_return(&request) == 100);
    request.aio_offset = 120;
    request.aio_lio_opcode = LIO_READ;
    assert(!lio_listio(LIO_WAIT, (struct aiocb *[]){&request}, 1, NULL) && aio_return(&request) == 30);
}
