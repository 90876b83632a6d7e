/* Lanes that are rows, and tasks that wait for each other. */
#define EVERY_LANE for (idx k = 0; k < LANES; k++)

#if defined(X86) && !SINGLES && LANES == 8
FUNCTION real rotated(real a) { return (real)_mm512_alignr_epi64((integer)a, (integer)a, 7); }
FUNCTION real with_first_lane(real a, double first) { return _mm512_mask_broadcastsd_pd(a, 1, _mm_set_sd(first)); }
FUNCTION void transpose(real *a) {
    real b[8];
    _Pragma("GCC unroll 4") for (int k = 0; k < 8; k += 2) {
        b[k] = _mm512_unpacklo_pd(a[k], a[k + 1]), b[k + 1] = _mm512_unpackhi_pd(a[k], a[k + 1]);
    }
    real c[8];
    _Pragma("GCC unroll 4") for (int pair = 0; pair < 4; pair++) {
        const int k = pair / 2 * 4 + pair % 2;
        c[k] = _mm512_shuffle_f64x2(b[k], b[k + 2], 0x88), c[k + 2] = _mm512_shuffle_f64x2(b[k], b[k + 2], 0xdd);
    }
    _Pragma("GCC unroll 4") for (int k = 0; k < 4; k++) {
        a[k] = _mm512_shuffle_f64x2(c[k], c[k + 4], 0x88), a[k + 4] = _mm512_shuffle_f64x2(c[k], c[k + 4], 0xdd);
    }
}
FUNCTION void store_some(double *to, real a, idx low, idx high) {
    _mm512_mask_storeu_pd(to, lanes_within(0, low, high), a);
}
#elif defined(X86) && !SINGLES
FUNCTION real rotated(real a) { return (real){a[3], a[0], a[1], a[2]}; }
FUNCTION real with_first_lane(real a, double first) { return _mm256_blend_pd(a, splat(first), 1); }
FUNCTION void transpose(real *a) {
    const real b[4] = {
        (real)_mm256_unpacklo_pd(a[0], a[1]), (real)_mm256_unpackhi_pd(a[0], a[1]),
        (real)_mm256_unpacklo_pd(a[2], a[3]), (real)_mm256_unpackhi_pd(a[2], a[3]),
    };
    a[0] = _mm256_permute2f128_pd(b[0], b[2], 0x20), a[1] = _mm256_permute2f128_pd(b[1], b[3], 0x20);
    a[2] = _mm256_permute2f128_pd(b[0], b[2], 0x31), a[3] = _mm256_permute2f128_pd(b[1], b[3], 0x31);
}
FUNCTION void store_some(double *to, real a, idx low, idx high) {
    _mm256_maskstore_pd(to, (__m256i)lanes_within(0, low, high), a);
}
#else
FUNCTION real rotated(real a) { EACH_LANE(real, a[(k + LANES - 1) % LANES]); }
FUNCTION real with_first_lane(real a, double first) { a[0] = first; return a; }
FUNCTION void transpose(real *a) {
    _Pragma("unroll") EVERY_LANE _Pragma("unroll") for (idx other = 0; other < LANES; other++) if (other < k) {
        const double kept = a[k][other];
        a[k][other] = a[other][k], a[other][k] = kept;
    }
}
FUNCTION void store_some(GLOBAL double *to, real a, idx low, idx high) {
    EVERY_LANE if (k >= low && k < high) to[k] = a[k];
}
#endif

#ifdef __OPENCL_VERSION__
#define UNROLLED _Pragma("unroll")
#else
#define UNROLLED _Pragma("GCC unroll 16")
#endif

/* Lane k of the block's vectors is the row that starts k steps after `from`. Lanes with no row repeat the last. */
ROW void load_block(real *block, GLOBAL const double *from, idx step, idx rows) {
    real a[LANES];
    UNROLLED EVERY_LANE a[k] = load(from + least(k, rows - 1) * step);
    transpose(a);
    UNROLLED EVERY_LANE block[k] = a[k];
}

/* The reverse, for `width` points of each row. Those of row k start at the column `first + k * slant`. */
ROW void store_block(const real *block, GLOBAL double *to, idx step, idx rows, idx first, idx slant, idx width) {
    real a[LANES];
    UNROLLED EVERY_LANE a[k] = block[k];
    transpose(a);
    const idx last = first + (LANES - 1) * slant;
    if (rows == LANES && most(first, last) <= 0 && least(first, last) + width >= LANES) {
        UNROLLED EVERY_LANE store(to + k * step, a[k]);
    } else {
        UNROLLED EVERY_LANE if (k < rows) store_some(to + k * step, a[k], first + k * slant, first + k * slant + width);
    }
}

#ifndef __OPENCL_VERSION__
int sched_yield(void);
FUNCTION word draw(word *tickets) { return __atomic_fetch_add(tickets, 1, __ATOMIC_RELAXED); }
FUNCTION void publish(word *flag, word epoch) { __atomic_store_n(flag, epoch, __ATOMIC_RELEASE); }

/* The thread that it waits for may need this core. */
RARE void await(const word *flag, word epoch) {
    for (i64 tries = 0; __atomic_load_n(flag, __ATOMIC_ACQUIRE) != epoch; tries++) if (tries > 20000) sched_yield();
}
#endif
