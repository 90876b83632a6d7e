/* Solar radiation in columns of the atmosphere, by NASA's scheme SORAD. Link with -lgridlark_solar.
 * docs/models/solar.md has the units and the defaults. */
#ifndef GRIDLARK_SOLAR_H
#define GRIDLARK_SOLAR_H

#ifdef __cplusplus
extern "C" {
#endif

/* What `create`, `set_air_above` and `run` return. After any but the first, gridlark_solar_message says more. */
enum {
    GRIDLARK_SOLAR_OK = 0,
    /* The device or its compiler has failed. Destroy the solver. */
    GRIDLARK_SOLAR_FAILED = 1,
    /* An argument or a value is wrong. No result was written, and the solver is as good as before. */
    GRIDLARK_SOLAR_BAD_INPUT = 2,
    /* The device or its compiler is missing, or has too little memory. */
    GRIDLARK_SOLAR_UNAVAILABLE = 3
};

/* One thread at a time may use it. It makes no MPI calls: each rank has its own. */
typedef struct gridlark_solar gridlark_solar;

/* Compiles the scheme for columns of `layers` layers. `*solver` is NULL if that fails.
 *
 * batch:   the sunlit columns that the device holds at a time. More go through in turns.
 * bits:    64, or 32 to compute in single precision. The arrays are doubles either way.
 * device:  "cpu", "cuda:0", "opencl:0" and so on, or NULL for the best.
 * threads: those of the device "cpu", or 0 for all the cores that the process may use.
 * tables:  a folder with NASA's look-up tables, or NULL for the built-in fit. */
int gridlark_solar_create(gridlark_solar **solver, int layers, int batch, int bits, const char *device, int threads,
                          const char *tables);

/* A column whose top pressure is more than 5 hPa gets a layer of standard air and ozone above it, which the results do
 * not show. The first run that needs this compiles the scheme again. With `is_added` 0, later runs add nothing, as in
 * NASA's code, and the first layer of such a column heats far too much. */
int gridlark_solar_set_air_above(gridlark_solar *solver, int is_added);

/* Finds the fluxes, as fractions of the solar irradiance times mu0. In each array the column runs fastest, then the layer
 * from the top down, then the band. All from `cloud_fraction` on may be NULL: an input then has its default. */
int gridlark_solar_run(
    gridlark_solar *solver, int columns,
    /* [columns] */
    const double *mu0, const double *co2, const double *albedo_uv_direct, const double *albedo_uv_diffuse,
    const double *albedo_nir_direct, const double *albedo_nir_diffuse,
    /* [layers + 1][columns] */
    const double *pressure,
    /* [layers][columns] */
    const double *temperature, const double *humidity, const double *ozone, const double *cloud_fraction,
    const double *q_ice, const double *q_liquid, const double *q_rain, const double *q_snow, const double *r_ice,
    const double *r_liquid, const double *r_snow,
    /* [8][layers][columns] */
    const double *aer_tau, const double *aer_ssa, const double *aer_g,
    /* [columns] */
    const int *layers, const int *first_middle_layer, const int *first_low_layer,
    /* [layers + 1][columns] */
    double *net_all, double *net_clear, double *up_all, double *up_clear,
    /* [8][columns] */
    double *net_band, double *direct_band, double *diffuse_band);

/* Frees a solver. It does nothing with NULL. */
void gridlark_solar_destroy(gridlark_solar *solver);

/* Copies what fits of this thread's last error into `size` bytes, with a final zero. Returns its whole length. */
int gridlark_solar_message(char *buffer, int size);

/* Likewise for the warnings of this thread's last run, one on each line: round-off that was clipped, and columns that
 * seem to be cut short. Returns 0 if there were none. The library itself prints nothing, and changes no input. */
int gridlark_solar_warnings(char *buffer, int size);

#ifdef __cplusplus
}
#endif

#endif
