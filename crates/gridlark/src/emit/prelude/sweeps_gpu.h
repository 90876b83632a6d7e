/* A message on its way between two tiles. */
#ifdef __OPENCL_VERSION__
typedef word parcel;
FUNCTION parcel wrapped(word bits) { return bits; }
FUNCTION real contents(parcel a) { return double_of(a); }
#else
/* Each half of it bears a flag, in a word that is stored at once. So whoever sees both flags has the whole message, and
 * nobody needs a fence. */
typedef struct { unsigned low, low_flag, high, high_flag; } parcel;
FUNCTION parcel wrapped(word bits) { return {(unsigned)bits, 0, (unsigned)(bits >> 32), 0}; }
FUNCTION real contents(parcel a) { return __hiloint2double(a.high, a.low); }
FUNCTION truth bears(parcel a, unsigned flag) { return a.low_flag == flag && a.high_flag == flag; }

FUNCTION void post(word *to, real message, unsigned flag) {
    const word flagged = (word)flag << 32, low = word_of(message) << 32 >> 32, high = word_of(message) >> 32;
    asm volatile("st.volatile.global.v2.u64 [%0], {%1, %2};" ::"l"(to), "l"(flagged | low), "l"(flagged | high));
}

FUNCTION parcel collect(const word *from) {
    word low, high;
    asm volatile("ld.volatile.global.v2.u64 {%0, %1}, [%2];" : "=l"(low), "=l"(high) : "l"(from));
    return {(unsigned)low, (unsigned)(low >> 32), (unsigned)high, (unsigned)(high >> 32)};
}
#endif
