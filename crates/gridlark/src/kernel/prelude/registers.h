/* What a GPU's register tiles need: the widest accesses to memory, and arithmetic on four bytes in a word. */

/* The address must be a multiple of 16. */
#define CHUNKS(family, element, part) \
    typedef struct __attribute__((aligned(16))) { part parts[16 / sizeof(part)]; } chunk##family; \
    FUNCTION void load_chunk##family(part *to, GLOBAL const element *from) { \
        const chunk##family chunk = *(GLOBAL const chunk##family *)from; \
        for (int k = 0; k < (int)(16 / sizeof(part)); k++) to[k] = chunk.parts[k]; \
    } \
    FUNCTION void store_chunk##family(GLOBAL element *to, const part *from) { \
        chunk##family chunk; \
        for (int k = 0; k < (int)(16 / sizeof(part)); k++) chunk.parts[k] = from[k]; \
        *(GLOBAL chunk##family *)to = chunk; \
    }
CHUNKS(_f64, double, double)
CHUNKS(_f32, float, float)
CHUNKS(_i64, i64, i64)
CHUNKS(_i32, int, int)
CHUNKS(_u8, u8, int)
CHUNKS(_mask, u8, int)

/* The first point is the lowest byte. */
FUNCTION int bytes_of(int a, int b, int c, int d) { return a + b * 0x100u + c * 0x10000u + d * 0x1000000u; }
FUNCTION int bytes_part(int bytes, int k) { return (unsigned)bytes >> 8 * k & 0xff; }
/* The four that start so far into the two words, from 1 to 3. */
FUNCTION int bytes_across(int low, int high, int k) { return (unsigned)low >> 8 * k | (unsigned)high << (32 - 8 * k); }

/* No result leaves its byte. */
FUNCTION int bytes_add(int a, int b) { return (unsigned)a + b; }
FUNCTION int bytes_subtract(int a, int b) { return (unsigned)a - b; }
FUNCTION int bytes_times(int a, int factor) { return (unsigned)a * factor; }

/* A truth is 0 or 1. Bytes that are compared are below 128, so the top bit of each takes the outcome. */
FUNCTION int bytes_equal(int a, int b) { return (0x80808080u - (a ^ b)) >> 7 & 0x01010101u; }
FUNCTION int bytes_less(int a, int b) { return (0x7f7f7f7fu + b - a) >> 7 & 0x01010101u; }
FUNCTION int bytes_select(int truths, int a, int b) { return (a & truths * 0xffu) | (b & ~(truths * 0xffu)); }
