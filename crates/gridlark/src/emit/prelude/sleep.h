/* Sleeping tiles. Each cell of the lattice has a stamp: the number of the step before which it is awake. */

/* A box of points, both ends included. */
typedef struct { idx low_x, high_x, low_y, high_y, low_z, high_z; } area;

FUNCTION area area_of(idx low_x, idx high_x, idx low_y, idx high_y, idx low_z, idx high_z) {
    const area box = {low_x, high_x, low_y, high_y, low_z, high_z};
    return box;
}
FUNCTION area nowhere(void) {
    const idx far = (idx)1 << (8 * sizeof(idx) - 2);
    return area_of(far, -far, far, -far, far, -far);
}

/* Takes in those lanes of the vector at `x, y, z` that are true. */
FUNCTION void stir(area *box, truth where, idx x, idx y, idx z) {
    if (!any_lane(where)) return;
    box->low_x = least(box->low_x, x + first_lane(where)), box->high_x = most(box->high_x, x + last_lane(where));
    box->low_y = least(box->low_y, y), box->high_y = most(box->high_y, y);
    box->low_z = least(box->low_z, z), box->high_z = most(box->high_z, z);
}

#define CELL(axis, index) least(most((index) - ORIGIN_##axis, 0) / SIZE_##axis, CELLS_##axis - 1)
#define STAMP(stamps) ((GLOBAL volatile word *)stamps)[(cell_z * CELLS_y + cell_y) * CELLS_x + cell_x]
#define EACH_CELL(axis, low, high) for (idx cell_##axis = CELL(axis, low); cell_##axis <= CELL(axis, high); cell_##axis++)

/* The cells within reach of the box, and of its images a period to either side. */
#define EACH_CELL_NEAR(axis) \
    for (idx image = -PERIOD_##axis, images = PERIOD_##axis ? 3 : 1; images--; image += PERIOD_##axis) \
        if (image == 0 || (box.high_##axis + image + REACH_##axis >= 0 && box.low_##axis + image - REACH_##axis < PERIOD_##axis)) \
            EACH_CELL(axis, box.low_##axis + image - REACH_##axis, box.high_##axis + image + REACH_##axis)

/* Workers that meet at a cell write the same stamp. */
FUNCTION void rouse(GLOBAL word *stamps, area box, word stamp) {
    if (box.high_x < box.low_x) return;
    EACH_CELL_NEAR(z) EACH_CELL_NEAR(y) EACH_CELL_NEAR(x) STAMP(stamps) = stamp;
}

FUNCTION int is_due(word stamp, word step) { return stamp - step - 1 <= VIGIL; }

FUNCTION int any_is_due(GLOBAL word *stamps, area box, word step) {
    EACH_CELL(z, box.low_z, box.high_z) EACH_CELL(y, box.low_y, box.high_y) EACH_CELL(x, box.low_x, box.high_x) {
        if (is_due(STAMP(stamps), step)) return 1;
    }
    return 0;
}

/* On a CPU, one thread calls the roll. */
#if LANES > 1
FUNCTION word next_place(GLOBAL word *count) { return (*count)++; }
#else
FUNCTION word next_place(GLOBAL word *count) { return add_atomically(count, 1); }
#endif

FUNCTION int has_terms(partial own) {
    return any_lane(not_b(eq_i(bits_as_i(own.high) | bits_as_i(own.low), splat_i(0))));
}
