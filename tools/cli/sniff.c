/* Any bytes are valid raw floats, so a file of another kind would give nonsense, not an error. */
#include "tools/cli/input.h"

#include <ctype.h>
#include <string.h>

/* '?' is any byte. Each is long enough, or so odd a float, that real data does not match. */
#define SIGNATURE(bytes, kind) \
    { bytes, sizeof(bytes) - 1, kind }
static const struct {
    const char *bytes;
    size_t size;
    const char *kind;
} signatures[] = {
    SIGNATURE("\x89PNG\r\n\x1A\n", "a PNG image"),
    SIGNATURE("\xFF\xD8\xFF???JFIF", "a JPEG image"),
    SIGNATURE("\xFF\xD8\xFF???Exif", "a JPEG image"),
    SIGNATURE("\xFF\xD8\xFF\xDB\0", "a JPEG image"),
    SIGNATURE("GIF8?a", "a GIF image"),
    SIGNATURE("BM????\0\0\0\0??\0\0?\0\0\0", "a BMP image"),
    SIGNATURE("II*\0???\0", "a TIFF image"),
    SIGNATURE("MM\0*\0", "a TIFF image"),
    SIGNATURE("RIFF????WEBP", "a WebP image"),
    SIGNATURE("RIFF????WAVE", "a WAV sound"),
    SIGNATURE("PK\3\4?\0", "a zip archive (such as .npz, .pt or .xlsx)"),
    SIGNATURE("\x1F\x8B\x08\0", "compressed with gzip"),
    SIGNATURE("\x1F\x8B\x08\x08", "compressed with gzip"),
    SIGNATURE("\0\0\x08\x03\0", "an IDX file of images"),
    SIGNATURE("\x89HDF\r\n\x1A\n", "an HDF5 file"),
    SIGNATURE("PAR1\x15", "a Parquet file"),
    SIGNATURE("????\0\0\0\0{\"", "a safetensors file"),
    SIGNATURE("\xFF\xFE?\0?\0?\0", "UTF-16 text"),
    SIGNATURE("\xFE\xFF\0?\0?\0?", "UTF-16 text"),
};

const char *sniff_binary(const unsigned char *head, size_t size) {
    for (size_t i = 0; i < COUNT_OF(signatures); i++) {
        const unsigned char *bytes = (const unsigned char *)signatures[i].bytes;
        size_t same = 0;
        while (same < size && same < signatures[i].size &&
               (bytes[same] == '?' || bytes[same] == head[same]))
            same++;
        if (same == signatures[i].size)
            return signatures[i].kind;
    }
    if (size > 8 && head[0] == 'P' && (head[1] == '5' || head[1] == '6') && head[2] == '\n' &&
        (isdigit(head[3]) || head[3] == '#'))
        return "a Netpbm image";
    return NULL;
}

/* Some floats are all printable: 0.7 is "333?". But the last byte of such a float, if it is of
 * ordinary size, is one of ":;<=>?@A" to "K", and text does not have those in every fourth place.
 */
bool looks_like_text(const unsigned char *head, size_t size) {
    bool separated = false, like_floats = size % 4 == 0;
    size_t start = size >= 3 && !memcmp(head, "\xEF\xBB\xBF", 3) ? 3 : 0;
    for (size_t i = start; i < size; i++) {
        if (!isprint(head[i]) && !isspace(head[i]))
            return false;
        separated |= isspace(head[i]) || head[i] == ',';
        like_floats &= i % 4 != 3 || (head[i] >= ':' && head[i] <= 'K');
    }
    return separated && !like_floats;
}
