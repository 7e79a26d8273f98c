#include "core/base/sniff.h"

#include <string.h>

/* '?' is any byte, and '@' any printable one. Each is long enough, or so odd a number, that raw
 * values do not match. */
#define SIGNATURE(bytes, kind) \
    { bytes, sizeof(bytes) - 1, kind }
static const struct {
    const char *bytes;
    size_t size;
    const char *kind;
} signatures[] = {
    SIGNATURE("\x89PNG\r\n\x1A\n", "a PNG image"),
    SIGNATURE("\xFF\xD8\xFF???@@@@", "a JPEG image"),
    SIGNATURE("\xFF\xD8\xFF\xDB\0", "a JPEG image"),
    SIGNATURE("GIF8?a", "a GIF image"),
    SIGNATURE("BM????\0\0\0\0??\0\0?\0\0\0", "a BMP image"),
    SIGNATURE("II*\0???\0", "a TIFF image"),
    SIGNATURE("MM\0*\0", "a TIFF image"),
    SIGNATURE("RIFF????WEBP", "a WebP image"),
    SIGNATURE("P5\n@@@", "a Netpbm image"),
    SIGNATURE("P6\n@@@", "a Netpbm image"),
    SIGNATURE("\0\0\0?ftyp", "a video, or a HEIC or AVIF image"),
    SIGNATURE("\0\0\x08\x03\0", "an IDX file of images"),
    SIGNATURE("RIFF????WAVE", "a WAV sound"),
    SIGNATURE("PK\3\4?\0", "a zip archive, such as torch.save, numpy.savez and spreadsheets write"),
    SIGNATURE("\xD0\xCF\x11\xE0\xA1\xB1", "an Excel or other Office file"),
    SIGNATURE("\x1F\x8B\x08\0", "compressed with gzip"),
    SIGNATURE("\x1F\x8B\x08\x08", "compressed with gzip"),
    SIGNATURE("BZh@1AY&SY", "compressed with bzip2"),
    SIGNATURE("\3757zXZ\0", "compressed with xz"),
    SIGNATURE("\x28\xB5\x2F\xFD", "compressed with zstd"),
    SIGNATURE("\x80\x02\x8A\x0Al\xFC\x9C", "a Python pickle, as old versions of torch.save write"),
    SIGNATURE("\x80?\x95????\0\0\0\0\x8C", "a Python pickle"),
    SIGNATURE("\x80?\x95????\0\0\0\0}", "a Python pickle"),
    SIGNATURE("\x93NUMPY", "a .npy file"),
    SIGNATURE("????\0\0\0\0{\"@", "a safetensors file"),
    SIGNATURE("\x89HDF\r\n\x1A\n", "an HDF5 file"),
    SIGNATURE("MATLAB @.@ MAT", "a MATLAB file"),
    SIGNATURE("PAR1\x15", "a Parquet file"),
    SIGNATURE("ARROW1\0\0", "an Arrow file"),
    SIGNATURE("GGUF?\0\0\0", "a GGUF file"),
    SIGNATURE("version https://git-lfs", "a Git LFS pointer, which `git lfs pull` replaces"),
    SIGNATURE("<!DOCTYPE html", "a web page, as a failed download leaves"),
    SIGNATURE("<!doctype html", "a web page, as a failed download leaves"),
    SIGNATURE("\xFF\xFE\0\0@\0\0\0", "UTF-32 text"),
    SIGNATURE("\xFF\xFE@\0@\0?\0", "UTF-16 text"),
    SIGNATURE("\xFE\xFF\0@\0@\0?", "UTF-16 text"),
};

static bool is_printable(unsigned char byte) { return byte >= ' ' && byte <= '~'; }

static bool matches(unsigned char wanted, unsigned char byte) {
    return wanted == '?' || (wanted == '@' ? is_printable(byte) : wanted == byte);
}

const char *nn_sniff_format(const unsigned char *head, size_t size) {
    for (size_t i = 0; i < sizeof signatures / sizeof signatures[0]; i++) {
        size_t same = 0;
        while (same < size && same < signatures[i].size &&
               matches((unsigned char)signatures[i].bytes[same], head[same]))
            same++;
        if (same == signatures[i].size)
            return signatures[i].kind;
    }
    return NULL;
}

enum { SAMPLE_BYTES = 512 };

/* Some floats are all printable: 0.7 is "333?". But the last byte of such a float, if it is of
 * ordinary size, is one of ":;<=>?@A" to "K", and text does not have those in every fourth place.
 */
static bool is_ascii_text(const unsigned char *head, size_t start, size_t size) {
    bool separated = false, like_floats = size % 4 == 0;
    for (size_t i = start; i < size; i++) {
        bool space = head[i] == ' ' || (head[i] >= '\t' && head[i] <= '\r');
        if (!is_printable(head[i]) && !space)
            return false;
        separated |= space || head[i] == ',' || head[i] == ';';
        like_floats &= i % 4 != 3 || (head[i] >= ':' && head[i] <= 'K');
    }
    return separated && !like_floats;
}

bool nn_sniff_text(const unsigned char *head, size_t size) {
    enum { ENOUGH_BYTES = 12 };
    size = size < SAMPLE_BYTES ? size : SAMPLE_BYTES;
    size_t first_line = 0;
    while (first_line < size && (head[first_line] >= ' ' || head[first_line] == '\t'))
        first_line++;
    /* A byte-order mark, or a header in any script, may come before the digits. */
    return is_ascii_text(head, 0, size) ||
           (size > 3 && !memcmp(head, "\xEF\xBB\xBF", 3) && is_ascii_text(head, 3, size)) ||
           (size - first_line >= ENOUGH_BYTES && is_ascii_text(head, first_line, size));
}

bool nn_sniff_utf16(const unsigned char *head, size_t size) {
    unsigned char narrow[SAMPLE_BYTES];
    for (size_t low = 0; low < 2 && size >= 2; low++) {
        size_t count = 0, start = head[low] == 0xFF && head[!low] == 0xFE ? 2 : 0;
        for (size_t at = start; at + 2 <= size && count < sizeof narrow; at += 2)
            narrow[count++] = head[at + !low] ? 0x80 : head[at + low];
        if (nn_sniff_text(narrow, count))
            return true;
    }
    return false;
}
