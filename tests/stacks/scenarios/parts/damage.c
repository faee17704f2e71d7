/* damage FILE SEED START SIZE: changes a few bytes of the file within that range. */
#include "../scenario.h"

int main(int argc, char **argv)
{
    static const unsigned char extremes[] = {0x00, 0x01, 0x7f, 0x80, 0xff};
    CHECK(argc == 5);
    FILE *file = fopen(argv[1], "r+");
    uint32_t seed = strtoul(argv[2], NULL, 0);
    long start = strtol(argv[3], NULL, 0), size = strtol(argv[4], NULL, 0);
    CHECK(file && size > 0);

    for (uint32_t changes = 1 + next_random(&seed) % 8; changes > 0; changes--) {
        uint32_t choice = next_random(&seed);
        long offset = next_random(&seed) % size, length = choice % 4 ? 1 : 8;
        int byte = choice % 3 ? extremes[choice % COUNT(extremes)] : (int)(choice >> 8);
        CHECK(fseek(file, start + offset, SEEK_SET) == 0);
        for (; length > 0 && offset < size; length--, offset++)
            fputc(byte, file);
    }
    return fclose(file) != 0;
}
