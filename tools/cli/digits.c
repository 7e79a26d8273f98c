/* A double has 29 bits more than a float. So it holds the interval of numbers that round to the
 * float, scaled to nine digits, with an error far below MARGIN. Any integer inside will do. */
#include "tools/cli/digits.h"

#include <math.h>
#include <stdint.h>
#include <string.h>

static const double MARGIN = 1e-4;

enum { LOWEST_POWER = -31, HIGHEST_POWER = 54 };

static double power_of_ten(int exponent) {
    static double powers[HIGHEST_POWER - LOWEST_POWER + 1];
    double *power = &powers[exponent - LOWEST_POWER];
    if (*power == 0)
        *power = pow(10, exponent);
    return *power;
}

static double from_bits(uint32_t bits) {
    float value = 0;
    memcpy(&value, &bits, sizeof value);
    return isinf(value) ? 0x1p128 : value;
}

/* For a positive, finite value: digits * 10^exponent. */
static uint32_t shortest_digits(float value, int *exponent) {
    uint32_t bits = 0;
    memcpy(&bits, &value, sizeof bits);
    *exponent = (int)floor(ilogbf(value) * 0.30102999566398120) - 8;
    double scale = power_of_ten(-*exponent), scaled = value * scale, unit = 1;
    uint32_t below = (uint32_t)((value + from_bits(bits - 1)) / 2 * scale + MARGIN);
    uint32_t highest = (uint32_t)((value + from_bits(bits + 1)) / 2 * scale - MARGIN);
    for (; highest / 10 > below / 10; ++*exponent) {
        below /= 10;
        highest /= 10;
        unit *= 10;
    }
    uint32_t nearest = (uint32_t)(scaled / unit + 0.5);
    return nearest <= below ? below + 1 : nearest > highest ? highest : nearest;
}

static char *put(char *at, const char *text, int length) {
    memcpy(at, text, (size_t)length);
    return at + length;
}

static char *put_decimal(char *at, uint32_t number, int exponent) {
    char buffer[10], *digits = buffer + sizeof buffer;
    do
        *--digits = (char)('0' + number % 10);
    while (number /= 10);
    int count = (int)(buffer + sizeof buffer - digits), whole = count + exponent;
    if (whole > -4 && whole <= 0)
        return put(put(at, "0.000", 2 - whole), digits, count);
    if (whole > 0 && whole < count)
        return put(put(put(at, digits, whole), ".", 1), digits + whole, count - whole);
    if (whole > 0 && whole <= 9)
        return put(put(at, digits, count), "00000000", exponent);
    int power = whole > 0 ? whole - 1 : 1 - whole;
    at = put(put(put(at, digits, 1), ".", count > 1), digits + 1, count - 1);
    at = put(at, whole > 0 ? "e+" : "e-", 2);
    return put(at, (char[]){(char)('0' + power / 10), (char)('0' + power % 10)}, 2);
}

size_t format_float(float value, char text[FLOAT_TEXT_BYTES]) {
    if (isnan(value))
        return (size_t)(put(text, "nan", 3) - text);
    char *at = put(text, "-", signbit(value) != 0);
    if (value == 0 || isinf(value))
        return (size_t)((value == 0 ? put(at, "0", 1) : put(at, "inf", 3)) - text);
    int exponent = 0;
    uint32_t digits = shortest_digits(fabsf(value), &exponent);
    return (size_t)(put_decimal(at, digits, exponent) - text);
}
