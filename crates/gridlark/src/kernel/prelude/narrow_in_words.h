/* Narrow integers on a CPU whose lanes have 64 bits. They are widened as they are loaded. */
typedef vi64 vi32;

#ifndef HAS_NARROW_MOVES
#define ACCESS(family, element) \
    typedef element packed##family LANES_OF(element); \
    typedef packed##family __attribute__((aligned(1))) unaligned##family; \
    FUNCTION vi32 load##family(GLOBAL const element *from) { \
        return CONVERTED(vi32, *(GLOBAL const unaligned##family *)from); \
    } \
    FUNCTION void store##family(GLOBAL element *to, vi32 a) { \
        *(GLOBAL unaligned##family *)to = CONVERTED(packed##family, a); \
    } \
    FUNCTION void stream##family(GLOBAL element *to, vi32 a) { store##family(to, a); }
#endif
ACCESS(_u8, u8)
ACCESS(_u16, u16)
ACCESS(_i32, int)

#define splat_i32 splat_i64
#define add_i32 add_i64
#define subtract_i32 subtract_i64
#define shift_left_i32 shift_left_i64
#define negate_i32 negate_i64
#define abs_i32 abs_i64
#define lt_i32 lt_i64
#define le_i32 le_i64
#define eq_i32 eq_i64
#define select_i32 select_i64
#define to_u8_i32 to_u8_i64
#define to_u16_i32 to_u16_i64

#ifdef HAS_NARROW_MOVES
/* AVX2 has these only for 32 bits. They suffice, since the high half of each lane repeats the sign of the low. */
FUNCTION vi32 multiply_i32(vi32 a, vi32 b) { return _mm256_mul_epi32(a, b); }
FUNCTION vi32 shift_right_i32(vi32 a, vi32 b) { return _mm256_srav_epi32(a, b); }
FUNCTION vi32 min_i32(vi32 a, vi32 b) { return _mm256_min_epi32(a, b); }
FUNCTION vi32 max_i32(vi32 a, vi32 b) { return _mm256_max_epi32(a, b); }
FUNCTION vf64 to_f64_i32(vi32 a) { return _mm256_cvtepi32_pd(low_halves(a)); }
FUNCTION vi32 to_i32_f64(vf64 a) { return _mm256_cvtepi32_epi64(_mm256_cvttpd_epi32(a)); }
#else
#define multiply_i32 multiply_i64
#define shift_right_i32 shift_right_i64
#define min_i32 min_i64
#define max_i32 max_i64
#define to_f64_i32 to_f64_i64
#define to_i32_f64 truncated
#endif

FUNCTION vi64 to_i64_i32(vi32 a) { return a; }
FUNCTION vi32 to_i32_i32(vi32 a) { return a; }
FUNCTION vi32 to_i32_i64(vi64 a) { return shift_left_i64(a, splat_i64(32)) >> 32; }
FUNCTION vi32 to_u8_i64(vi64 a) { return a & 0xff; }
FUNCTION vi32 to_u16_i64(vi64 a) { return a & 0xffff; }
