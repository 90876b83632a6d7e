typedef int idx;

#if ITEMS == 1
#define EACH_POINT \
    for (idx z = 0, point = 0; z < depth; z++) for (idx y = 0; y < height; y++) for (idx x = 0; x < width; x++, point++)
#define PLACE (x + y * pitch + z * plane)
#else
#define EACH_POINT for (idx point = item; point < width * height * depth; point += ITEMS)
#define PLACE (point % width + point / width % height * pitch + point / width / height * plane)
#endif

#define MOVE(type) { \
    GLOBAL type *const packed = (GLOBAL type *)mail + row[3], *const field = (GLOBAL type *)fields[row[0]] + row[4]; \
    if (!row[2]) { EACH_POINT field[PLACE] = packed[point]; } \
    else if (news < 0) { EACH_POINT packed[point] = field[PLACE]; } \
    else { EACH_POINT if (packed[point] != field[PLACE]) packed[point] = field[PLACE], mail[news] = 1; } \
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
