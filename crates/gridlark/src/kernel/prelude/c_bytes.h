/* Arithmetic on each byte of a vector. A truth is 0 or 1, and bytes that are compared are below 128. */

typedef u8 octets __attribute__((vector_size(4 * LANES)));
typedef signed char small_octets __attribute__((vector_size(4 * LANES)));
typedef octets __attribute__((aligned(1))) unaligned_octets;

FUNCTION vi32 bytes_load(const u8 *from) { return (vi32)(*(const unaligned_octets *)from); }
FUNCTION void bytes_store(u8 *to, vi32 a) { *(unaligned_octets *)to = (octets)a; }
FUNCTION int bytes_any(vi32 a) { return any_lane(not_mask(eq_i32(a, splat_i32(0)))); }

FUNCTION vi32 bytes_add(vi32 a, vi32 b) { return (vi32)((octets)a + (octets)b); }
FUNCTION vi32 bytes_subtract(vi32 a, vi32 b) { return (vi32)((octets)a - (octets)b); }
FUNCTION vi32 bytes_times(vi32 a, idx factor) { return (vi32)((octets)a * (u8)factor); }
FUNCTION vi32 bytes_equal(vi32 a, vi32 b) { return (vi32)((octets)a == (octets)b) & 0x01010101; }
FUNCTION vi32 bytes_less(vi32 a, vi32 b) { return (vi32)((small_octets)a < (small_octets)b) & 0x01010101; }
FUNCTION vi32 bytes_select(vi32 truths, vi32 a, vi32 b) { return b ^ ((a ^ b) & (vi32)(-(octets)truths)); }
