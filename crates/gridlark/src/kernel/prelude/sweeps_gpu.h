/* A message on its way between two tiles. */
#ifdef __OPENCL_VERSION__
typedef word message;
FUNCTION message message_of(word bits) { return bits; }
FUNCTION vf64 message_value(message a) { return double_of(a); }
#else
/* Each half of it has a flag, in a word that is stored at once. So whoever sees both flags has the whole message, and
 * nobody needs a fence. */
typedef struct { unsigned low, low_flag, high, high_flag; } message;
FUNCTION message message_of(word bits) { return {(unsigned)bits, 0, (unsigned)(bits >> 32), 0}; }
FUNCTION vf64 message_value(message a) { return __hiloint2double(a.high, a.low); }
FUNCTION mask has_flag(message a, unsigned flag) { return a.low_flag == flag && a.high_flag == flag; }

FUNCTION void send_flagged(word *to, vf64 value, unsigned flag) {
    const word flagged = (word)flag << 32, low = word_of(value) << 32 >> 32, high = word_of(value) >> 32;
    asm volatile("st.volatile.global.v2.u64 [%0], {%1, %2};" ::"l"(to), "l"(flagged | low), "l"(flagged | high));
}

FUNCTION message receive_flagged(const word *from) {
    word low, high;
    asm volatile("ld.volatile.global.v2.u64 {%0, %1}, [%2];" : "=l"(low), "=l"(high) : "l"(from));
    return {(unsigned)low, (unsigned)(low >> 32), (unsigned)high, (unsigned)(high >> 32)};
}
#endif
