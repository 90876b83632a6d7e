/* Adding one to the exponent of a NaN or an infinity carries into the sign, and no other number's does. */
#define CARRY(bits, exponent) (((bits) & (exponent)) + ((exponent) & -(exponent)))

#if ITEMS == 1 && !defined(__OPENCL_VERSION__)
#define SCAN_VECTORS(type, exponent) { \
    typedef type vector __attribute__((vector_size(32), aligned(sizeof(type)), may_alias)); \
    const int lanes = sizeof(vector) / sizeof(type); \
    vector carries = {0}; \
    for (; x + lanes <= length; x += lanes) carries |= CARRY(*(const vector *)(run + x), exponent); \
    for (int k = 0; k < lanes; k++) carry |= carries[k]; \
}
#else
#define SCAN_VECTORS(type, exponent)
#endif

/* Nearly every run is finite, so it is counted only if the first look finds something. */
#define COUNT(type, exponent) { \
    GLOBAL const type *const run = (GLOBAL const type *)field + start; \
    type carry = 0; \
    idx x = lane; \
    SCAN_VECTORS(type, exponent) \
    for (; x + 3 * TEAM < length; x += 4 * TEAM) { \
        const type a = run[x], b = run[x + TEAM], c = run[x + 2 * TEAM], d = run[x + 3 * TEAM]; \
        carry |= CARRY(a, exponent) | CARRY(b, exponent) | CARRY(c, exponent) | CARRY(d, exponent); \
    } \
    for (; x < length; x += TEAM) carry |= CARRY(run[x], exponent); \
    if (carry >> (8 * sizeof(type) - 1)) for (x = lane; x < length; x += TEAM) { \
        const type magnitude = run[x] & (type)-1 >> 1; \
        nans += magnitude > exponent; \
        infinities += magnitude == exponent; \
    } \
}

/* A row is cut into runs, and each team of work-items takes some runs that follow each other. */
FUNCTION void count_share(GLOBAL const i64 *table, GLOBAL word *counts, GLOBAL const word *field, i64 group, idx item) {
    const i64 bytes = table[0], slot = table[1], origin = table[2], pitch = table[3], plane = table[4];
    const i64 width = table[5], height = table[6], runs = table[7], runs_per_team = table[8];
    const i64 runs_per_row = (width + RUN - 1) / RUN, first = (group * (ITEMS / TEAM) + item / TEAM) * runs_per_team;
    const idx lane = item % TEAM;
    i64 column = first % runs_per_row * RUN, y = first / runs_per_row % height, z = first / runs_per_row / height;
    word nans = 0, infinities = 0;
    for (i64 taken = first; taken < first + runs_per_team && taken < runs; taken++) {
        const i64 start = origin + column + y * pitch + z * plane;
        const idx length = width - column < RUN ? width - column : RUN;
        if (bytes == 4) COUNT(unsigned, 0x7f800000u) else COUNT(word, ((word)0x7ff << 52))
        column += RUN;
        if (column >= width) column = 0, y++;
        if (y == height) y = 0, z++;
    }
    if (nans) add_atomically(counts + slot, nans);
    if (infinities) add_atomically(counts + slot + 1, infinities);
}
