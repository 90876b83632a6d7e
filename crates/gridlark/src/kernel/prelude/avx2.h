/* Moves narrow elements between memory and the lanes of an AVX2 register, which gcc would do one lane at a time. */
#define HAS_NARROW_MOVES

#if SINGLES
#define WIDEN(element) _mm256_cvt##element##_epi32
FUNCTION __m256i widened_i32(const int *from) { return _mm256_loadu_si256((const void *)from); }
FUNCTION void put_i32(int *to, __m256i a) { _mm256_storeu_si256((void *)to, a); }
#else
#define WIDEN(element) _mm256_cvt##element##_epi64
FUNCTION __m256i widened_i32(const int *from) { return WIDEN(epi32)(_mm_loadu_si128((const void *)from)); }
FUNCTION void put_i32(int *to, __m256i a) { _mm_storeu_si128((void *)to, low_halves(a)); }
#endif

FUNCTION __m128i first_bytes(const void *from, int count) {
    if (count == 16) return _mm_loadu_si128(from);
    if (count == 8) return _mm_loadl_epi64(from);
    int bytes;
    __builtin_memcpy(&bytes, from, 4);
    return _mm_cvtsi32_si128(bytes);
}
FUNCTION __m256i widened_u8(const unsigned char *from) { return WIDEN(epu8)(first_bytes(from, LANES)); }
FUNCTION __m256i widened_u16(const unsigned short *from) { return WIDEN(epu16)(first_bytes(from, 2 * LANES)); }

/* Packing saturates, so each lane must fit its element. Only don't-care values do not. */
FUNCTION __m128i packed_shorts(__m256i a) {
    if (!SINGLES) return _mm_packus_epi32(low_halves(a), low_halves(a));
    return _mm_packus_epi32(_mm256_castsi256_si128(a), _mm256_extracti128_si256(a, 1));
}
FUNCTION void put_u16(unsigned short *to, __m256i a) {
    const __m128i shorts = packed_shorts(a);
    __builtin_memcpy(to, &shorts, 2 * LANES);
}
FUNCTION void put_u8(unsigned char *to, __m256i a) {
    const __m128i shorts = packed_shorts(a), bytes = _mm_packus_epi16(shorts, shorts);
    __builtin_memcpy(to, &bytes, LANES);
}

#define ACCESS(family, element) \
    FUNCTION vi32 load##family(const element *from) { return (vi32)widened##family(from); } \
    FUNCTION void store##family(element *to, vi32 a) { put##family(to, (__m256i)a); } \
    FUNCTION void stream##family(element *to, vi32 a) { store##family(to, a); }
