/* Narrow integers on a CPU whose lanes have 64 bits. They are widened as they are loaded. */
typedef unsigned char u8;
typedef unsigned short u16;
typedef integer small;

#ifdef VECTOR
#define LANES_OF(element) __attribute__((ext_vector_type(LANES)))
#else
#define LANES_OF(element) __attribute__((vector_size(sizeof(element) * LANES)))
#endif
#define ACCESS(family, element) \
    typedef element packed##family LANES_OF(element); \
    typedef packed##family __attribute__((aligned(1))) unaligned##family; \
    FUNCTION small load##family(GLOBAL const element *from) { \
        return CONVERTED(small, *(GLOBAL const unaligned##family *)from); \
    } \
    FUNCTION void store##family(GLOBAL element *to, small a) { \
        *(GLOBAL unaligned##family *)to = CONVERTED(packed##family, a); \
    } \
    FUNCTION void stream##family(GLOBAL element *to, small a) { store##family(to, a); } \
    FUNCTION small splat##family(int a) { return splat_i(a); }
ACCESS(_u8, u8)
ACCESS(_u16, u16)
ACCESS(_s, int)

#define add_s add_i
#define subtract_s subtract_i
#define multiply_s multiply_i
#define shift_left_s shift_left_i
#define shift_right_s shift_right_i
#define negate_s negate_i
#define abs_s abs_i
#define min_s min_i
#define max_s max_i
#define lt_s lt_i
#define le_s le_i
#define eq_s eq_i
#define select_s select_i
#define to_real_s to_real_i
#define to_small_r truncated
#define to_u8_s to_u8_i
#define to_u16_s to_u16_i

FUNCTION integer to_int_s(small a) { return a; }
FUNCTION small to_small_s(small a) { return a; }
FUNCTION small to_small_i(integer a) { return shift_left_i(a, splat_i(32)) >> 32; }
FUNCTION small to_u8_i(integer a) { return a & 0xff; }
FUNCTION small to_u16_i(integer a) { return a & 0xffff; }
