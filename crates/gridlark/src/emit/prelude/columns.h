/* Column programs. Lane k finds its element at `at[k]`, and `dense` says that those lie side by side. */
FUNCTION idx clamped(i64 index, i64 length) { return index < 0 ? 0 : index < length ? index : length - 1; }

#if LANES > 1
#define LANE_BY_LANE RARE
#define LANE_NUMBER k
#else
#define LANE_BY_LANE FUNCTION
#define LANE_NUMBER 0
#if defined(__CUDA_ARCH__) || defined(__NV_CL_C_VERSION) || defined(cl_nv_pragma_unroll)
#define PREFETCH_FAR(address) asm volatile("prefetch.global.L2 [%0];" ::"l"(address))
#else
#define PREFETCH_FAR(address)
#endif
#endif
#define COLUMN_ACCESS(family, vector, element) \
    LANE_BY_LANE vector gather_lanes##family(GLOBAL const element *from, const idx *at) { \
        EACH_LANE(vector, from[at[LANE_NUMBER]]); \
    } \
    LANE_BY_LANE void scatter_lanes##family(GLOBAL element *to, const idx *at, vector a) { \
        for (int k = 0; k < LANES; k++) to[at[k]] = LANE(a, k); \
    } \
    FUNCTION vector gather##family(GLOBAL const element *from, const idx *at, idx dense) { \
        return dense ? load##family(from + at[0]) : gather_lanes##family(from, at); \
    } \
    FUNCTION void scatter##family(GLOBAL element *to, const idx *at, idx dense, vector a) { \
        if (dense) store##family(to + at[0], a); else scatter_lanes##family(to, at, a); \
    }

COLUMN_ACCESS(, real, double)
#if SINGLES
COLUMN_ACCESS(_f, single, float)
#endif
