typedef int idx;

#if ITEMS == 1
/* The processor does not see short rows coming, if they lie far apart. */
FUNCTION void fetch_if_short(GLOBAL const void *row, i64 bytes) {
#ifndef __OPENCL_VERSION__
    if (bytes <= 1024) for (i64 k = 0; k < bytes; k += 64) __builtin_prefetch((const char *)row + k, 0, 2);
#endif
}
#define EACH_POINT(action) \
    const i64 ahead = depth == 1 ? 16 * pitch : plane * (1 + 256 / (height * (width + 8))); \
    for (idx z = 0, point = 0; z < depth; z++) for (idx y = 0; y < height; y++) { \
        fetch_if_short(field + y * pitch + z * plane + ahead, width * sizeof *field); \
        for (idx x = 0; x < width; x++, point++) action; \
    }
#define PLACE (x + y * pitch + z * plane)
#else
#define EACH_POINT(action) for (idx point = item; point < width * height * depth; point += ITEMS) action;
#define PLACE (point % width + point / width % height * pitch + point / width / height * plane)
#endif

#define MOVE(type) { \
    GLOBAL type *const packed = (GLOBAL type *)mail + row[3], *const field = (GLOBAL type *)fields[row[0]] + row[4]; \
    if (!row[2]) { EACH_POINT(field[PLACE] = packed[point]) } \
    else if (news < 0) { EACH_POINT(packed[point] = field[PLACE]) } \
    else { EACH_POINT(if (packed[point] != field[PLACE]) { packed[point] = field[PLACE]; mail[news] = 1; }) } \
}

FUNCTION void move_share(
    GLOBAL const word *s, GLOBAL const i64 *table, GLOBAL word *mail, GLOBAL word *const *fields, i64 group, idx item
) {
    if (s[HALT]) return;
    GLOBAL const i64 *const row = table + group * COLUMNS;
    const i64 pitch = row[5], plane = row[6], news = row[10];
    const idx width = row[7], height = row[8], depth = row[9];
    if (row[1] == 1) MOVE(unsigned char)
    else if (row[1] == 2) MOVE(unsigned short)
    else if (row[1] == 4) MOVE(unsigned)
    else MOVE(word)
}
