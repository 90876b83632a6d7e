! A host model in Fortran: one day on the equator, with a deck of stratus over every other column.
!
!   cargo build --release --package gridlark-solar
!   gfortran crates/gridlark-solar/include/gridlark_solar.f90 crates/gridlark-solar/examples/day.f90 \
!       -L target/release -lgridlark_solar -Wl,-rpath,"$PWD/target/release" -o day
program day
    use, intrinsic :: iso_c_binding, only: c_ptr, wp => c_double
    use gridlark_solar
    implicit none
    integer, parameter :: columns = 48, layers = 20, hours = 24
    real(wp), parameter :: pi = acos(-1.0_wp), irradiance = 1361
    real(wp), dimension(columns) :: mu0, co2, albedo, reflected, absorbed, at_surface
    real(wp), dimension(columns, layers) :: temperature, humidity, ozone, droplets
    real(wp), dimension(columns, layers + 1) :: pressure, net, up
    type(c_ptr) :: solver
    integer :: hour, i, k

    do k = 1, layers + 1
        pressure(:, k) = 50 * (k - 1)
    end do
    temperature = max(210.0_wp, 300 * (pressure(:, 2:) / 1000)**0.19_wp)
    humidity = 0.016_wp * (pressure(:, 2:) / 1000)**4
    ozone = merge(5e-6_wp, 5e-8_wp, pressure(:, 2:) <= 100)
    droplets = 0
    droplets(2::2, 17:18) = 1e-4_wp
    co2 = 420e-6_wp
    albedo = 0.07_wp

    call check(gridlark_solar_create(solver, layers, batch=columns, bits=64, threads=0))
    reflected = 0
    absorbed = 0
    at_surface = 0
    do hour = 1, hours
        mu0 = [(cos(2 * pi * (real(hour, wp) / hours + real(i, wp) / columns)), i = 1, columns)]
        call check(gridlark_solar_run(solver, columns, mu0, co2, albedo, albedo, albedo, albedo, &
            pressure, temperature, humidity, ozone, q_liquid=droplets, net_all=net, up_all=up))
        if (gridlark_solar_warning() /= '') print '(a)', gridlark_solar_warning()
        reflected = reflected + irradiance * mu0 * up(:, 1) / hours
        absorbed = absorbed + irradiance * mu0 * (net(:, 1) - net(:, layers + 1)) / hours
        at_surface = at_surface + irradiance * mu0 * net(:, layers + 1) / hours
    end do
    call gridlark_solar_destroy(solver)

    print '(a)', 'Daily mean, W/m2  reflected  air takes  sea takes'
    print '(a16, 3f11.3)', 'clear', reflected(1), absorbed(1), at_surface(1)
    print '(a16, 3f11.3)', 'stratus', reflected(2), absorbed(2), at_surface(2)

contains

    subroutine check(code)
        integer, intent(in) :: code
        if (code /= gridlark_solar_ok) error stop gridlark_solar_error()
    end subroutine
end program
