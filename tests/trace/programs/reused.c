/* A descriptor is closed wholesale, and its number goes to a pipe. */
#include "common.h"

int main(void) {
    int ends[2];
    put(create("first"), 1);
    put(create("second"), 1);
    closefrom(3);
    assert(!pipe(ends));
    put(ends[1], 10);
    leave("third", 1);
}
