/* pictures COUNT: has Debian's stb pack that many small pictures as PNG and JPEG, and unpack them.
 */
#define STB_IMAGE_IMPLEMENTATION
#define STB_IMAGE_WRITE_IMPLEMENTATION
#define STBI_ONLY_PNG
#define STBI_ONLY_JPEG
#define STBI_NO_SIMD
#include <stb/stb_image.h>
#include <stb/stb_image_write.h>

enum { SIDE = 64, CHANNELS = 3, QUALITY = 90 };

static unsigned char pixels[SIDE * SIDE * CHANNELS], packed[4 * sizeof pixels];
static int packed_size;

static void append(void *context, void *data, int size)
{
    (void)context;
    memcpy(packed + packed_size, data, (size_t)size);
    packed_size += size;
}

static long unpack(void)
{
    int width, height;
    unsigned char *copy = stbi_load_from_memory(packed, packed_size, &width, &height, NULL, 0);
    long sum = copy[width] + packed_size;
    packed_size = 0;
    free(copy);
    return sum;
}

int main(int argc, char **argv)
{
    long sum = 0;
    for (size_t left = argc > 1 ? strtoul(argv[1], NULL, 10) : 0; left; left--) {
        for (size_t i = 0; i < sizeof pixels; i++)
            pixels[i] = (unsigned char)(i * i / (left + 90) + i % CHANNELS * 40);
        stbi_write_png_to_func(append, NULL, SIDE, SIDE, CHANNELS, pixels, 0);
        sum += unpack();
        stbi_write_jpg_to_func(append, NULL, SIDE, SIDE, CHANNELS, pixels, QUALITY);
        sum += unpack();
    }
    printf("%ld\n", sum);
}
