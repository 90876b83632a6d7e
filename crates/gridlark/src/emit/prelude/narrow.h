/* Integers of 32 bits and fewer. In a register they are all `small`, and have the lanes of a single. */
typedef unsigned char u8;
typedef unsigned short u16;

#if LANES == 1
typedef int small;
typedef unsigned small_bits;
#define CHANGED(type, value) ((type)(value))
#define ACCESS(family, element) \
    FUNCTION small load##family(GLOBAL const element *from) { return *from; } \
    FUNCTION void store##family(GLOBAL element *to, small a) { *to = (element)a; }
#else
#define CHANGED CONVERTED
#ifdef VECTOR
typedef VECTOR(int) small;
typedef VECTOR(uint) small_bits;
#define LANES_OF(element) __attribute__((ext_vector_type(LANES)))
#else
typedef int small __attribute__((vector_size(4 * LANES)));
typedef unsigned small_bits __attribute__((vector_size(4 * LANES)));
#define LANES_OF(element) __attribute__((vector_size(sizeof(element) * LANES)))
#endif
#define ACCESS(family, element) \
    typedef element packed##family LANES_OF(element); \
    typedef packed##family __attribute__((aligned(1))) unaligned##family; \
    FUNCTION small load##family(GLOBAL const element *from) { \
        return WIDENED(family, *(GLOBAL const unaligned##family *)from); \
    } \
    FUNCTION void store##family(GLOBAL element *to, small a) { *(GLOBAL unaligned##family *)to = PACKED(family, a); } \
    FUNCTION void stream##family(GLOBAL element *to, small a) { STREAM(family, to, a); }
#endif

/* gcc widens in several steps, unless it is told the instruction. */
#ifdef X86
#define widened_u8(a) X86(cvtepu8_epi32)(as_128(a))
#define widened_u16(a) X86(cvtepu16_epi32)((half_register)(a))
#define widened_s(a) (a)
#define WIDENED(family, vector) (small)widened##family(vector)
#else
#define WIDENED(family, vector) CHANGED(small, vector)
#endif

#ifdef MASK_IS_BITS
typedef __m256i half_register;
#define as_128 (__m128i)
#define packed_from_u8(a) _mm512_cvtepi32_epi8((__m512i)(a))
#define packed_from_u16(a) _mm512_cvtepi32_epi16((__m512i)(a))
#define packed_from_s(a) (__m512i)(a)
#define streamed_u8 _mm_stream_si128
#define streamed_u16 _mm256_stream_si256
#define streamed_s _mm512_stream_si512
#define PACKED(family, vector) (packed##family)packed_from##family(vector)
#define STREAM(family, to, vector) streamed##family((void *)(to), packed_from##family(vector))
FUNCTION truth lt_s(small a, small b) { return _mm512_cmplt_epi32_mask((__m512i)a, (__m512i)b); }
FUNCTION truth eq_s(small a, small b) { return _mm512_cmpeq_epi32_mask((__m512i)a, (__m512i)b); }
#else
#ifdef X86
typedef __m128i half_register;
#define as_128(a) _mm_cvtsi64_si128((i64)(a))
#endif
#define PACKED(family, vector) CHANGED(packed##family, vector)
#define STREAM(family, to, vector) store##family(to, vector)
FUNCTION truth lt_s(small a, small b) { return a < b; }
FUNCTION truth eq_s(small a, small b) { return a == b; }
#endif

ACCESS(_u8, u8)
ACCESS(_u16, u16)
ACCESS(_s, int)

#if LANES == 1
FUNCTION small splat_s(int a) { return a; }
FUNCTION small select_s(truth when, small a, small b) { return when ? a : b; }
#elif defined(VECTOR)
FUNCTION small splat_s(int a) { return (small)a; }
FUNCTION small select_s(truth when, small a, small b) { return when ? a : b; }
#else
FUNCTION small splat_s(int a) { return (small){0} + a; }
FUNCTION small select_s(truth when, small a, small b) { return (small)select_f(when, (single)a, (single)b); }
#endif
#define splat_u8 splat_s
#define splat_u16 splat_s

/* Only rubbish overflows, but even that must not be undefined. */
#if LANES == 1 || defined(VECTOR)
#define WRAPPING(a, op, b) CHANGED(small, CHANGED(small_bits, a) op CHANGED(small_bits, b))
#else
#define WRAPPING(a, op, b) (small)((small_bits)a op (small_bits)b)
#endif
FUNCTION small add_s(small a, small b) { return WRAPPING(a, +, b); }
FUNCTION small subtract_s(small a, small b) { return WRAPPING(a, -, b); }
FUNCTION small multiply_s(small a, small b) { return WRAPPING(a, *, b); }
FUNCTION small shift_left_s(small a, small b) { return WRAPPING(a, <<, b); }
FUNCTION small shift_right_s(small a, small b) { return a >> b; }
FUNCTION small negate_s(small a) { return subtract_s(splat_s(0), a); }
FUNCTION truth le_s(small a, small b) { return not_b(lt_s(b, a)); }
#ifdef X86
#define IN_REGISTERS(name, a, b) (small)X86(name)((integers)a, (integers)b)
FUNCTION small min_s(small a, small b) { return IN_REGISTERS(min_epi32, a, b); }
FUNCTION small max_s(small a, small b) { return IN_REGISTERS(max_epi32, a, b); }
#elif LANES == 1
/* For sm_90, NVIDIA's assembler (13.0) fuses max(max(a, -b), c) into one instruction, and loses the sign. */
FUNCTION small min_s(small a, small b) { return (b < a ? b : a) ^ UNKNOWN_ZERO; }
FUNCTION small max_s(small a, small b) { return (a < b ? b : a) ^ UNKNOWN_ZERO; }
#else
FUNCTION small min_s(small a, small b) { return select_s(lt_s(b, a), b, a); }
FUNCTION small max_s(small a, small b) { return select_s(lt_s(a, b), b, a); }
#endif
FUNCTION small abs_s(small a) { return max_s(a, negate_s(a)); }

FUNCTION integer to_int_s(small a) { return CHANGED(integer, a); }
FUNCTION real to_real_s(small a) { return CHANGED(real, a); }
FUNCTION single to_single_s(small a) { return CHANGED(single, a); }
FUNCTION small to_small_s(small a) { return a; }
FUNCTION small to_small_i(integer a) { return CHANGED(small, a); }
FUNCTION small to_small_r(real a) { return CHANGED(small, a); }
FUNCTION small to_small_f(single a) { return CHANGED(small, a); }
FUNCTION small to_u8_s(small a) { return a & 0xff; }
FUNCTION small to_u16_s(small a) { return a & 0xffff; }
FUNCTION small to_u8_i(integer a) { return to_u8_s(to_small_i(a)); }
FUNCTION small to_u16_i(integer a) { return to_u16_s(to_small_i(a)); }
