/* D2Q37 thermal lattice Boltzmann: lattice, collision, start state and checksum,
 * shared by d2q37.c (OpenMP) and d2q37.cu (CUDA). Valid C99 and C++.
 * The model is that of docs/models/convection.md. */
#ifndef D2Q37_H
#define D2Q37_H

#include <math.h>
#include <stddef.h>
#include <stdio.h>

#ifdef __CUDACC__
#define D2Q37_FN static __host__ __device__ __forceinline__
#else
#define D2Q37_FN static inline __attribute__((always_inline))
#endif

#define D2Q37_Q 37
#define D2Q37_T0 0.6979533220196830882384091 /* reference temperature, 1/r^2 */
#define D2Q37_R2 1.432760570730257011745841 /* r^2 */

/* Weights by |c|^2. */
#define D2Q37_W0 0.2331506691323525022865067
#define D2Q37_W1 0.1073060915422190024124643
#define D2Q37_W2 0.05766785988879488203006922
#define D2Q37_W4 0.01420821615845075026469894
#define D2Q37_W5 0.005353049000513775232731502
#define D2Q37_W8 0.001011937592673575475410909
#define D2Q37_W9 0.0002453010277577173454659166
#define D2Q37_W10 0.0002834142529941982174005253

/* X(i, cx, cy) for every velocity; 2p-1 and 2p are opposite. */
#define D2Q37_VELOCITIES(X)                                   \
    X(0, 0, 0)                                                \
    X(1, 1, 0)  X(2, -1, 0)   X(3, 0, 1)   X(4, 0, -1)        \
    X(5, 1, 1)  X(6, -1, -1)  X(7, 1, -1)  X(8, -1, 1)        \
    X(9, 2, 0)  X(10, -2, 0)  X(11, 0, 2)  X(12, 0, -2)       \
    X(13, 2, 1) X(14, -2, -1) X(15, 2, -1) X(16, -2, 1)       \
    X(17, 1, 2) X(18, -1, -2) X(19, 1, -2) X(20, -1, 2)       \
    X(21, 2, 2) X(22, -2, -2) X(23, 2, -2) X(24, -2, 2)       \
    X(25, 3, 0) X(26, -3, 0)  X(27, 0, 3)  X(28, 0, -3)       \
    X(29, 3, 1) X(30, -3, -1) X(31, 3, -1) X(32, -3, 1)       \
    X(33, 1, 3) X(34, -1, -3) X(35, 1, -3) X(36, -1, 3)

typedef struct {
    double omega, keep; /* 1/tau and 1 - 1/tau */
    double dux, duy;    /* velocity shift, tau g */
    double dt;          /* r^2 * (temperature shift) - 1 */
} d2q37_params;

D2Q37_FN d2q37_params d2q37_make_params(double tau, double gx, double gy)
{
    d2q37_params p;
    p.omega = 1.0 / tau;
    p.keep = 1.0 - p.omega;
    p.dux = tau * gx;
    p.duy = tau * gy;
    p.dt = D2Q37_R2 * 0.5 * tau * (1.0 - tau) * (gx * gx + gy * gy) - 1.0;
    return p;
}

/* f <- keep * f + equilibrium(rho, u, T), where t = T / T0 - 1. */
D2Q37_FN void d2q37_relax(double *f, double keep, double rho, double ux, double uy, double t)
{
    const double x1 = D2Q37_R2 * ux, x2 = x1 + x1, x3 = x2 + x1;
    const double y1 = D2Q37_R2 * uy, y2 = y1 + y1, y3 = y2 + y1;
    const double a0 = 1.0 - 2.0 * t - 0.5 * (x1 * ux + y1 * uy);
    const double k = 0.5 + t - t * t;

    f[0] = keep * f[0] + (D2Q37_W0 * rho) * (0.5 * a0 * a0 + k);

#define D2Q37_SHELL(w, c2, PAIRS)                              \
    {                                                          \
        const double a = a0 + (0.5 * D2Q37_R2 * (c2)) * t;     \
        const double m = (w) * rho;                            \
        const double b1 = m * a;                               \
        const double b0 = 0.5 * b1 * a + m * k;                \
        const double b2 = 0.5 * (b1 - m * t);                  \
        const double b3 = m * (1.0 / 6.0);                     \
        const double b4 = m * (1.0 / 24.0);                    \
        PAIRS                                                  \
    }
#define D2Q37_PAIR(i, dot)                                     \
    {                                                          \
        const double s = (dot), s2 = s * s;                    \
        const double even = b0 + s2 * (b2 + s2 * b4);          \
        const double odd = b1 + s2 * b3;                       \
        f[i] = (keep * f[i] + even) + s * odd;                 \
        f[i + 1] = (keep * f[i + 1] + even) - s * odd;         \
    }
    D2Q37_SHELL(D2Q37_W1, 1, D2Q37_PAIR(1, x1) D2Q37_PAIR(3, y1))
    D2Q37_SHELL(D2Q37_W2, 2, D2Q37_PAIR(5, x1 + y1) D2Q37_PAIR(7, x1 - y1))
    D2Q37_SHELL(D2Q37_W4, 4, D2Q37_PAIR(9, x2) D2Q37_PAIR(11, y2))
    D2Q37_SHELL(D2Q37_W5, 5, D2Q37_PAIR(13, x2 + y1) D2Q37_PAIR(15, x2 - y1)
                             D2Q37_PAIR(17, x1 + y2) D2Q37_PAIR(19, x1 - y2))
    D2Q37_SHELL(D2Q37_W8, 8, D2Q37_PAIR(21, x2 + y2) D2Q37_PAIR(23, x2 - y2))
    D2Q37_SHELL(D2Q37_W9, 9, D2Q37_PAIR(25, x3) D2Q37_PAIR(27, y3))
    D2Q37_SHELL(D2Q37_W10, 10, D2Q37_PAIR(29, x3 + y1) D2Q37_PAIR(31, x3 - y1)
                               D2Q37_PAIR(33, x1 + y3) D2Q37_PAIR(35, x1 - y3))
#undef D2Q37_SHELL
#undef D2Q37_PAIR
}

/* m = { sum f, sum cx f, sum cy f, sum |c|^2 f }. */
D2Q37_FN void d2q37_moments(const double *f, double *m)
{
#define D2Q37_SD(i) const double p##i = f[i] + f[i + 1], d##i = f[i] - f[i + 1];
    D2Q37_SD(1)  D2Q37_SD(3)  D2Q37_SD(5)  D2Q37_SD(7)  D2Q37_SD(9)  D2Q37_SD(11)
    D2Q37_SD(13) D2Q37_SD(15) D2Q37_SD(17) D2Q37_SD(19) D2Q37_SD(21) D2Q37_SD(23)
    D2Q37_SD(25) D2Q37_SD(27) D2Q37_SD(29) D2Q37_SD(31) D2Q37_SD(33) D2Q37_SD(35)
#undef D2Q37_SD
    const double n1 = p1 + p3, n2 = p5 + p7, n4 = p9 + p11, n5 = (p13 + p15) + (p17 + p19);
    const double n8 = p21 + p23, n9 = p25 + p27, n10 = (p29 + p31) + (p33 + p35);
    m[0] = (((n10 + n9) + (n8 + n5)) + (n4 + n2)) + (n1 + f[0]);
    m[1] = (d1 + (d5 + d7) + ((d17 + d19) + (d33 + d35)))
         + 2.0 * (d9 + (d13 + d15) + (d21 + d23)) + 3.0 * (d25 + (d29 + d31));
    m[2] = (d3 + (d5 - d7) + ((d13 - d15) + (d29 - d31)))
         + 2.0 * (d11 + (d17 - d19) + (d21 - d23)) + 3.0 * (d27 + (d33 - d35));
    m[3] = (n1 + 2.0 * n2 + 4.0 * n4) + (5.0 * n5 + 8.0 * n8 + 9.0 * n9 + 10.0 * n10);
}

/* BGK collision with gravity, in place on the 37 populations of one site. */
D2Q37_FN void d2q37_collide(double *f, const d2q37_params p)
{
    double m[4];
    d2q37_moments(f, m);
    const double inv = 1.0 / m[0], ux = m[1] * inv, uy = m[2] * inv;
    const double t = (0.5 * D2Q37_R2) * (m[3] * inv - ux * ux - uy * uy) + p.dt;
    d2q37_relax(f, p.keep, p.omega * m[0], ux + p.dux, uy + p.duy, t);
}

/* ---- The benchmark problem (host only): "periodic box" of the method text ---- */

#define D2Q37_TAU 0.6
#define D2Q37_WARMUP 2 /* untimed steps; they count towards `steps` in the checksum */

static inline void d2q37_start(double *f, int x, int y, int nx, int ny)
{
    const double two_pi = 6.283185307179586476925287;
    const double a = two_pi * (x + 0.5) / nx, b = two_pi * (y + 0.5) / ny;
    for (int i = 0; i < D2Q37_Q; i++) f[i] = 0.0;
    d2q37_relax(f, 0.0, 1.0 + 0.01 * cos(a + 2.0 * b), 0.03 * sin(a) * cos(b),
                -0.02 * cos(a) * sin(b), 0.02 * sin(2.0 * a + b));
}

/* Prints the results. Population i of site (x, y) is g[i * plane + y * pitch + x].
 * Mass and energy are conserved; the kinetic energy shows that the flow evolved correctly.
 * Returns 0 if all three are finite. */
static inline int d2q37_report(const double *g, size_t plane, size_t pitch, int nx, int ny,
                               int steps, double seconds)
{
    double mass = 0.0, energy = 0.0, kinetic = 0.0;
    for (int y = 0; y < ny; y++) {
        double row[3] = {0.0, 0.0, 0.0};
        for (int x = 0; x < nx; x++) {
            double f[D2Q37_Q], m[4];
            for (int i = 0; i < D2Q37_Q; i++) f[i] = g[i * plane + y * pitch + x];
            d2q37_moments(f, m);
            row[0] += m[0];
            row[1] += 0.5 * m[3];
            row[2] += 0.5 * (m[1] * m[1] + m[2] * m[2]) / m[0];
        }
        mass += row[0];
        energy += row[1];
        kinetic += row[2];
    }
    const int timed = steps - D2Q37_WARMUP;
    const double mlups = 1e-6 * nx * ny * timed / seconds;
    printf("nx %d ny %d steps %d timed_steps %d seconds %.6f\n", nx, ny, steps, timed, seconds);
    printf("MLUPS %.2f\n", mlups);
    printf("GB/s %.2f (592 bytes per update)\n", 0.592 * mlups);
    printf("mass %.16e\nenergy %.16e\nkinetic_energy %.16e\n", mass, energy, kinetic);
    return mass + energy + kinetic < HUGE_VAL ? 0 : 1;
}

#endif
