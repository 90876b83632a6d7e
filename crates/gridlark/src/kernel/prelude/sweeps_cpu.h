/* Lanes that are rows, and tasks that wait for each other. */
#define EVERY_LANE for (idx k = 0; k < LANES; k++)

#if defined(X86) && !SINGLES && LANES == 8
FUNCTION vf64 rotate_lanes(vf64 a) { return (vf64)_mm512_alignr_epi64((vi64)a, (vi64)a, 7); }
FUNCTION vf64 with_first_lane(vf64 a, double first) { return _mm512_mask_broadcastsd_pd(a, 1, _mm_set_sd(first)); }
FUNCTION void transpose(vf64 *a) {
    vf64 b[8];
    _Pragma("GCC unroll 4") for (int k = 0; k < 8; k += 2) {
        b[k] = _mm512_unpacklo_pd(a[k], a[k + 1]), b[k + 1] = _mm512_unpackhi_pd(a[k], a[k + 1]);
    }
    vf64 c[8];
    _Pragma("GCC unroll 4") for (int pair = 0; pair < 4; pair++) {
        const int k = pair / 2 * 4 + pair % 2;
        c[k] = _mm512_shuffle_f64x2(b[k], b[k + 2], 0x88), c[k + 2] = _mm512_shuffle_f64x2(b[k], b[k + 2], 0xdd);
    }
    _Pragma("GCC unroll 4") for (int k = 0; k < 4; k++) {
        a[k] = _mm512_shuffle_f64x2(c[k], c[k + 4], 0x88), a[k + 4] = _mm512_shuffle_f64x2(c[k], c[k + 4], 0xdd);
    }
}
FUNCTION void store_some_lanes(double *to, vf64 a, idx low, idx high) {
    _mm512_mask_storeu_pd(to, lanes_within(0, low, high), a);
}
#elif defined(X86) && !SINGLES
FUNCTION vf64 rotate_lanes(vf64 a) { return (vf64){a[3], a[0], a[1], a[2]}; }
FUNCTION vf64 with_first_lane(vf64 a, double first) { return _mm256_blend_pd(a, splat_f64(first), 1); }
FUNCTION void transpose(vf64 *a) {
    const vf64 b[4] = {
        (vf64)_mm256_unpacklo_pd(a[0], a[1]), (vf64)_mm256_unpackhi_pd(a[0], a[1]),
        (vf64)_mm256_unpacklo_pd(a[2], a[3]), (vf64)_mm256_unpackhi_pd(a[2], a[3]),
    };
    a[0] = _mm256_permute2f128_pd(b[0], b[2], 0x20), a[1] = _mm256_permute2f128_pd(b[1], b[3], 0x20);
    a[2] = _mm256_permute2f128_pd(b[0], b[2], 0x31), a[3] = _mm256_permute2f128_pd(b[1], b[3], 0x31);
}
FUNCTION void store_some_lanes(double *to, vf64 a, idx low, idx high) {
    _mm256_maskstore_pd(to, (__m256i)lanes_within(0, low, high), a);
}
#else
FUNCTION vf64 rotate_lanes(vf64 a) { EACH_LANE(vf64, a[(k + LANES - 1) % LANES]); }
FUNCTION vf64 with_first_lane(vf64 a, double first) { a[0] = first; return a; }
FUNCTION void transpose(vf64 *a) {
    _Pragma("unroll") EVERY_LANE _Pragma("unroll") for (idx other = 0; other < LANES; other++) if (other < k) {
        const double kept = a[k][other];
        a[k][other] = a[other][k], a[other][k] = kept;
    }
}
FUNCTION void store_some_lanes(GLOBAL double *to, vf64 a, idx low, idx high) {
    EVERY_LANE if (k >= low && k < high) to[k] = a[k];
}
#endif

#ifndef __OPENCL_VERSION__
int sched_yield(void);
FUNCTION void set_flag(word *flag, word epoch) { __atomic_store_n(flag, epoch, __ATOMIC_RELEASE); }

/* The thread that it waits for may need this core. */
NO_INLINE void await_flag(const word *flag, word epoch) {
    for (i64 tries = 0; __atomic_load_n(flag, __ATOMIC_ACQUIRE) != epoch; tries++) if (tries > 20000) sched_yield();
}
#endif
