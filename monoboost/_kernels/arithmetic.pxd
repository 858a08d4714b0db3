# Arithmetic that vectorises, and gives the same bits on every CPU.

from libc.math cimport copysign
from libc.stdint cimport int64_t, uint64_t
from libc.string cimport memcpy


cdef inline uint64_t to_bits(double x) noexcept nogil:
    cdef uint64_t bits
    memcpy(&bits, &x, 8)
    return bits


cdef inline double from_bits(uint64_t bits) noexcept nogil:
    cdef double x
    memcpy(&x, &bits, 8)
    return x


cdef inline double clamp(double x, double low, double high) noexcept nogil:
    x = low if low > x else x
    return high if high < x else x


cdef inline double shrunk(double x, double by) noexcept nogil:
    """Soft thresholding: x moved towards 0 by `by`, and no further."""
    return x - clamp(x, -by, by)


cdef inline double rounder() noexcept nogil:
    """1.5 * 2^52. Adding it to x, |x| < 2^51, leaves the nearest integer in the low bits."""
    return 6755399441055744.0


cdef inline int64_t nearest(double x) noexcept nogil:
    """Round x, |x| < 2^51, to the nearest integer. Unlike a cast, this vectorises on any CPU."""
    return <int64_t>(to_bits(x + rounder()) - to_bits(rounder()))


cdef inline int64_t ceiling(double x) noexcept nogil:
    return nearest(x) + ((x + rounder()) - rounder() < x)


cdef inline double small_to_double(int64_t n) noexcept nogil:
    """Convert n, |n| < 2^51, by the reverse of `nearest`."""
    return from_bits(n + to_bits(rounder())) - rounder()


cdef inline double high_part(int64_t n) noexcept nogil:
    """n without its low 32 bits, exactly. Only AVX-512 converts a vector of int64 itself."""
    # As the low bits of 2^84, each unit is worth 2^32. Flipping bit 31 makes the half unsigned.
    return from_bits((<uint64_t>n >> 32) ^ 0x4530000080000000ULL) - from_bits(0x4530000080000000ULL)


cdef inline double low_part(int64_t n) noexcept nogil:
    """The low 32 bits of n, exactly: they become the low bits of 2^52, which is then taken off."""
    return from_bits((<uint64_t>n & 0xFFFFFFFFULL) | 0x4330000000000000ULL) - 4503599627370496.0


cdef inline double to_double(int64_t n) noexcept nogil:
    return high_part(n) + low_part(n)


cdef inline double difference(int64_t a, int64_t b) noexcept nogil:
    """to_double(a - b), from the parts that to_double(b) needs anyway."""
    return (high_part(a) - high_part(b)) + (low_part(a) - low_part(b))


cdef inline double exp(double x) noexcept nogil:
    """e^x to a relative error under 2^-50, with x held within +-708."""
    x = clamp(x, -708.0, 708.0)
    # e^x = 2^k e^r, where k is the integer nearest to x / ln 2, and r = x - k ln 2.
    cdef double shifted = x * 1.4426950408889634 + rounder()
    cdef double k = shifted - rounder()
    # ln 2 in two parts, the first short enough for its product with k to be exact.
    cdef double r = (x - k * 0.6931471803691238) - k * 1.9082149292705877e-10
    # The Taylor series of e^r up to r^13, in three parts that the CPU can compute side by side.
    cdef double r2 = r * r
    cdef double r4 = r2 * r2
    cdef double a = (1.0 / 2 + r * (1.0 / 6)) + r2 * (1.0 / 24 + r * (1.0 / 120))
    cdef double b = (1.0 / 720 + r * (1.0 / 5040)) + r2 * (1.0 / 40320 + r * (1.0 / 362880))
    cdef double c = ((1.0 / 3628800 + r * (1.0 / 39916800))
                     + r2 * (1.0 / 479001600 + r * (1.0 / 6227020800.0)))
    cdef double series = 1.0 + (r + r2 * (a + r4 * (b + r4 * c)))
    # The low bits of `shifted` hold k, which moves into the exponent's field to make 2^k.
    return series * from_bits((to_bits(shifted) + 1023) << 52)


cdef inline double log(double x) noexcept nogil:
    """The natural logarithm of a positive, normal x."""
    # x = m * 2^k, with m between the square roots of 1/2 and 2.
    cdef uint64_t exponent = (to_bits(x) + (to_bits(1.0) - to_bits(0.7071067811865476))) >> 52
    cdef double k = low_part(exponent) - 1023.0
    cdef double m = from_bits(to_bits(x) - ((exponent - 1023) << 52))
    # ln m = 2 atanh(s) = 2 (s + s^3 / 3 + s^5 / 5 + ...), with s = (m - 1) / (m + 1).
    cdef double s = (m - 1.0) / (m + 1.0)
    cdef double z = s * s
    cdef double z2 = z * z
    cdef double z4 = z2 * z2
    cdef double a = (1.0 / 3 + z * (1.0 / 5)) + z2 * (1.0 / 7 + z * (1.0 / 9))
    cdef double b = (1.0 / 11 + z * (1.0 / 13)) + z2 * (1.0 / 15 + z * (1.0 / 17))
    cdef double series = z * (a + z4 * (b + z4 * (1.0 / 19 + z * (1.0 / 21))))
    return k * 0.6931471803691238 + (2.0 * s + (2.0 * s * series + k * 1.9082149292705877e-10))


cdef inline double log1p(double x) noexcept nogil:
    """ln(1 + x). The second term puts back what was lost in rounding 1 + x."""
    cdef double total = 1.0 + x
    return log(total) + (x - (total - 1.0)) / total


cdef inline double rising_exp(double x) noexcept nogil:
    """An exp that never falls as x rises, so that a link keeps the model monotone.

    x is first rounded to a multiple of 2^-48 or coarser, a step that outweighs the error of `exp`.
    """
    cdef double grid = copysign(16.0, x)
    return exp((x + grid) - grid)


cdef inline double sigmoid(double x) noexcept nogil:
    return 1.0 / (1.0 + rising_exp(-x))
