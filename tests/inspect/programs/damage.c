/* damage FILE SEED [OFFSET SIZE]...: flips a few random bits in each range, in place. */
#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

int main(int argc, char **argv)
{
    if (argc < 3)
        return EXIT_FAILURE;
    int fd = open(argv[1], O_RDWR);
    srandom((unsigned)strtoul(argv[2], NULL, 10));
    for (int i = 3; i + 1 < argc; i += 2) {
        long start = strtol(argv[i], NULL, 10), size = strtol(argv[i + 1], NULL, 10);
        for (long left = random() % (size / 200 + 1); left > 0; left--) {
            off_t place = start + random() % size;
            unsigned char byte;
            if (pread(fd, &byte, 1, place) != 1)
                return EXIT_FAILURE;
            byte ^= (unsigned char)(1 << random() % 8);
            if (pwrite(fd, &byte, 1, place) != 1)
                return EXIT_FAILURE;
        }
    }
}
