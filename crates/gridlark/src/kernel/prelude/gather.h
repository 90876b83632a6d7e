/* Lane k finds its element at `at[k]`, and `dense` says that those lie side by side. */
#if LANES == 1
#define GATHER(name, vector, element) \
    FUNCTION vector gather_##name(GLOBAL const element *from, const idx *at, int dense) { return from[at[0]]; } \
    FUNCTION void scatter_##name(GLOBAL element *to, const idx *at, int dense, vector a) { to[at[0]] = a; }
GATHER(mask, mask, u8)
#else
#define LANE_BY_LANE(name, vector, element) \
    NO_INLINE vector gather_lanes_##name(GLOBAL const element *from, const idx *at) { \
        EACH_LANE(vector, from[at[k]]); \
    } \
    NO_INLINE void scatter_lanes_##name(GLOBAL element *to, const idx *at, vector a) { \
        for (int k = 0; k < LANES; k++) to[at[k]] = a[k]; \
    }
#define DENSE_OR_NOT(name, vector, element) \
    FUNCTION vector gather_##name(GLOBAL const element *from, const idx *at, int dense) { \
        return dense ? load_##name(from + at[0]) : gather_lanes_##name(from, at); \
    } \
    FUNCTION void scatter_##name(GLOBAL element *to, const idx *at, int dense, vector a) { \
        if (dense) store_##name(to + at[0], a); else scatter_lanes_##name(to, at, a); \
    }
#define GATHER(name, vector, element) LANE_BY_LANE(name, vector, element) DENSE_OR_NOT(name, vector, element)

/* A mask may be a register of bits, so its lanes go by way of integers. */
LANE_BY_LANE(bytes, vi64, u8)
#define gather_lanes_mask(from, at) not_mask(eq_i64(gather_lanes_bytes(from, at), splat_i64(0)))
#define scatter_lanes_mask(to, at, a) scatter_lanes_bytes(to, at, select_i64(a, splat_i64(1), splat_i64(0)))
DENSE_OR_NOT(mask, mask, u8)
#endif

#define LOOK_UP(name, vector, element) \
    FUNCTION vector look_up_##name(GLOBAL const element *table, i64 length, vi64 positions) { \
        const vi64 at = min_i64(max_i64(positions, splat_i64(0)), splat_i64(length - 1)); \
        EACH_LANE(vector, table[LANE(at, k)]); \
    }

LOOK_UP(f64, vf64, double)
GATHER(f64, vf64, double)
GATHER(i64, vi64, i64)
#if SINGLES
LOOK_UP(f32, vf32, float)
GATHER(f32, vf32, float)
#endif
