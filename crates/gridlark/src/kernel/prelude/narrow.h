/* Integers of 32 bits and fewer. In a register they are all `vi32`, and have the lanes of a single. */

#if LANES == 1
typedef int vi32;
typedef unsigned vu32;
#define CHANGED(type, value) ((type)(value))
#define ACCESS(family, element)
#else
#define CHANGED CONVERTED
#ifdef VECTOR
typedef VECTOR(int) vi32;
typedef VECTOR(uint) vu32;
#else
typedef int vi32 __attribute__((vector_size(4 * LANES)));
typedef unsigned vu32 __attribute__((vector_size(4 * LANES)));
#endif
#endif

#if LANES > 1 && !defined(HAS_NARROW_MOVES)
#define ACCESS(family, element) \
    typedef element packed##family LANES_OF(element); \
    typedef packed##family __attribute__((aligned(1))) unaligned##family; \
    FUNCTION vi32 load##family(GLOBAL const element *from) { \
        return WIDENED(family, *(GLOBAL const unaligned##family *)from); \
    } \
    FUNCTION void store##family(GLOBAL element *to, vi32 a) { *(GLOBAL unaligned##family *)to = PACKED(family, a); } \
    FUNCTION void stream##family(GLOBAL element *to, vi32 a) { STREAM(family, to, a); }
#endif

#ifdef MASK_IS_BITS
/* gcc widens in several steps, unless it is told the instruction. */
#define widened_u8(a) _mm512_cvtepu8_epi32((__m128i)(a))
#define widened_u16(a) _mm512_cvtepu16_epi32((__m256i)(a))
#define widened_i32(a) (a)
#define WIDENED(family, vector) (vi32)widened##family(vector)
#define packed_from_u8(a) _mm512_cvtepi32_epi8((__m512i)(a))
#define packed_from_u16(a) _mm512_cvtepi32_epi16((__m512i)(a))
#define packed_from_i32(a) (__m512i)(a)
#define streamed_u8 _mm_stream_si128
#define streamed_u16 _mm256_stream_si256
#define streamed_i32 _mm512_stream_si512
#define PACKED(family, vector) (packed##family)packed_from##family(vector)
#define STREAM(family, to, vector) streamed##family((void *)(to), packed_from##family(vector))
FUNCTION mask lt_i32(vi32 a, vi32 b) { return _mm512_cmplt_epi32_mask((__m512i)a, (__m512i)b); }
FUNCTION mask eq_i32(vi32 a, vi32 b) { return _mm512_cmpeq_epi32_mask((__m512i)a, (__m512i)b); }
#else
#define WIDENED(family, vector) CHANGED(vi32, vector)
#define PACKED(family, vector) CHANGED(packed##family, vector)
#define STREAM(family, to, vector) store##family(to, vector)
FUNCTION mask lt_i32(vi32 a, vi32 b) { return a < b; }
FUNCTION mask eq_i32(vi32 a, vi32 b) { return a == b; }
#endif

ACCESS(_u8, u8)
ACCESS(_u16, u16)
ACCESS(_i32, int)

#if LANES == 1 || defined(VECTOR)
FUNCTION vi32 splat_i32(int a) { return (vi32)a; }
FUNCTION vi32 select_i32(mask when, vi32 a, vi32 b) { return UNFUSED(when ? a : b); }
#else
FUNCTION vi32 splat_i32(int a) { return (vi32){0} + a; }
FUNCTION vi32 select_i32(mask when, vi32 a, vi32 b) { return (vi32)select_f32(when, (vf32)a, (vf32)b); }
#endif

/* Only don't-care values overflow, but even that must not be undefined. */
#if LANES == 1 || defined(VECTOR)
#define WRAPPING(a, op, b) CHANGED(vi32, CHANGED(vu32, a) op CHANGED(vu32, b))
#else
#define WRAPPING(a, op, b) (vi32)((vu32)a op (vu32)b)
#endif
FUNCTION vi32 add_i32(vi32 a, vi32 b) { return WRAPPING(a, +, b); }
FUNCTION vi32 subtract_i32(vi32 a, vi32 b) { return WRAPPING(a, -, b); }
FUNCTION vi32 multiply_i32(vi32 a, vi32 b) { return WRAPPING(a, *, b); }
FUNCTION vi32 shift_left_i32(vi32 a, vi32 b) { return WRAPPING(a, <<, b); }
FUNCTION vi32 shift_right_i32(vi32 a, vi32 b) { return a >> b; }
FUNCTION vi32 negate_i32(vi32 a) { return subtract_i32(splat_i32(0), a); }
FUNCTION mask le_i32(vi32 a, vi32 b) { return not_mask(lt_i32(b, a)); }
#ifdef X86
#define IN_REGISTERS(name, a, b) (vi32)X86(name)((native_i64)a, (native_i64)b)
FUNCTION vi32 min_i32(vi32 a, vi32 b) { return IN_REGISTERS(min_epi32, a, b); }
FUNCTION vi32 max_i32(vi32 a, vi32 b) { return IN_REGISTERS(max_epi32, a, b); }
#else
FUNCTION vi32 min_i32(vi32 a, vi32 b) { return select_i32(lt_i32(b, a), b, a); }
FUNCTION vi32 max_i32(vi32 a, vi32 b) { return select_i32(lt_i32(a, b), b, a); }
#endif
FUNCTION vi32 abs_i32(vi32 a) { return max_i32(a, negate_i32(a)); }

#ifdef HAS_NARROW_MOVES
#define WIDEN_HALF(lane, a, k) _mm256_cvtepi32_##lane(half_register((__m256i)a, k))
FUNCTION vi64 to_i64_i32(vi32 a) { return BY_HALVES(joined_i64, WIDEN_HALF(epi64, a, k)); }
FUNCTION vf64 to_f64_i32(vi32 a) { return BY_HALVES(joined_f64, WIDEN_HALF(pd, a, k)); }
FUNCTION vi32 to_i32_i64(vi64 a) { return (vi32)BY_HALVES(joined_register, low_halves(half_i64(a, k))); }
FUNCTION vi32 to_i32_f64(vf64 a) { return (vi32)BY_HALVES(joined_register, _mm256_cvttpd_epi32(half_f64(a, k))); }
#else
FUNCTION vi64 to_i64_i32(vi32 a) { return CHANGED(vi64, a); }
FUNCTION vf64 to_f64_i32(vi32 a) { return CHANGED(vf64, a); }
FUNCTION vi32 to_i32_i64(vi64 a) { return CHANGED(vi32, a); }
FUNCTION vi32 to_i32_f64(vf64 a) { return CHANGED(vi32, a); }
#endif
FUNCTION vf32 to_f32_i32(vi32 a) { return CHANGED(vf32, a); }
FUNCTION vi32 to_i32_i32(vi32 a) { return a; }
FUNCTION vi32 to_i32_f32(vf32 a) { return CHANGED(vi32, a); }
FUNCTION vi32 to_u8_i32(vi32 a) { return a & 0xff; }
FUNCTION vi32 to_u16_i32(vi32 a) { return a & 0xffff; }
FUNCTION vi32 to_u8_i64(vi64 a) { return to_u8_i32(to_i32_i64(a)); }
FUNCTION vi32 to_u16_i64(vi64 a) { return to_u16_i32(to_i32_i64(a)); }
