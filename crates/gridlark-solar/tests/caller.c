/* Calls the library rightly and wrongly, and prints what comes back. */
#include <math.h>
#include <stdio.h>

#include "gridlark_solar.h"

static void report(const char *what, int code) {
    char message[200] = "";
    if (code != GRIDLARK_SOLAR_OK) gridlark_solar_message(message, sizeof message);
    printf("%s: %d %s\n", what, code, message);
}

/* Every input has values of its own, so that two which had changed places would change the results. */
static double own[6] = {0.6, 4e-4, 0.1, 0.2, 0.3, 0.4}, pressure[5] = {1, 300, 600, 900, NAN};
static double by_layer[11][4], aerosol[3][8 * 4], levels[4][5], bands[3][8];
static const int layers[3] = {3, 2, 4};

static int run(gridlark_solar *solver, const double *ozone) {
    return gridlark_solar_run(solver, 1, own, own + 1, own + 2, own + 3, own + 4, own + 5, pressure, by_layer[0],
                              by_layer[1], ozone, by_layer[3], by_layer[4], by_layer[5], by_layer[6], by_layer[7],
                              by_layer[8], by_layer[9], by_layer[10], aerosol[0], aerosol[1], aerosol[2], layers,
                              layers + 1, layers + 2, levels[0], levels[1], levels[2], levels[3], bands[0], bands[1],
                              bands[2]);
}

int main(void) {
    const double in_layers[11] = {250, 1e-3, 1e-7, 0.5, 1e-6, 2e-6, 3e-6, 4e-6, 40, 12, 90}, haze[3] = {0.01, 0.8, 0.6};
    for (int i = 0; i < 11 * 4; i++) by_layer[i / 4][i % 4] = in_layers[i / 4];
    for (int i = 0; i < 3 * 32; i++) aerosol[i / 32][i % 32] = haze[i / 32];

    gridlark_solar *solver;
    report("no place", gridlark_solar_create(NULL, 4, 1, 64, "reference", 0, NULL));
    report("bits", gridlark_solar_create(&solver, 4, 1, 16, "reference", 0, NULL));
    report("layers", gridlark_solar_create(&solver, -4, 1, 64, "reference", 0, NULL));
    report("device", gridlark_solar_create(&solver, 4, 1, 64, "abacus", 0, NULL));
    report("absent", gridlark_solar_create(&solver, 4, 1, 64, "cuda:99", 0, NULL));
    report("tables", gridlark_solar_create(&solver, 4, 1, 64, "reference", 0, "nowhere"));
    report("no solver", run(solver, by_layer[2]));
    char shortened[5];
    printf("shortened: %d %s\n", gridlark_solar_message(shortened, sizeof shortened), shortened);
    gridlark_solar_destroy(solver);

    report("create", gridlark_solar_create(&solver, 4, 1, 64, "reference", 0, NULL));
    report("no ozone", run(solver, NULL));
    by_layer[1][2] = -1;
    report("humidity", run(solver, by_layer[2]));
    by_layer[1][2] = in_layers[1];

    char warnings[200];
    by_layer[6][0] = -1e-12;
    report("round-off", run(solver, by_layer[2]));
    gridlark_solar_warnings(warnings, sizeof warnings);
    printf("warnings: %s, which is still %g\n", warnings, by_layer[6][0]);
    by_layer[6][0] = in_layers[6];

    pressure[0] = 50;
    report("nothing to set", gridlark_solar_set_air_above(NULL, 0));
    report("bare", gridlark_solar_set_air_above(solver, 0) || run(solver, by_layer[2]));
    printf("net at the bare top: %.17g\n", levels[0][0]);
    report("run", gridlark_solar_set_air_above(solver, 1) || run(solver, by_layer[2]));
    printf("no warnings: %d\n", gridlark_solar_warnings(NULL, 0));
    gridlark_solar_destroy(solver);
    for (int i = 0; i < 4 * 5; i++) printf("%.17g ", levels[i / 5][i % 5]);
    for (int i = 0; i < 3 * 8; i++) printf("%.17g ", bands[i / 8][i % 8]);
}
