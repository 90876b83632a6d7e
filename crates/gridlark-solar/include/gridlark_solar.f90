! gridlark_solar.h for Fortran 2018. What may be NULL there is optional here, and a string ends in c_null_char.
module gridlark_solar
    use, intrinsic :: iso_c_binding, only: c_char, c_double, c_int, c_ptr
    implicit none
    private :: c_char, c_double, c_int, c_ptr, text_of

    integer(c_int), parameter :: gridlark_solar_ok = 0, gridlark_solar_failed = 1
    integer(c_int), parameter :: gridlark_solar_bad_input = 2, gridlark_solar_unavailable = 3

    interface
        integer(c_int) function gridlark_solar_create(solver, layers, batch, bits, device, threads, tables) bind(c)
            import
            type(c_ptr), intent(out) :: solver
            integer(c_int), value :: layers, batch, bits, threads
            character(kind=c_char), intent(in), optional :: device(*), tables(*)
        end function

        integer(c_int) function gridlark_solar_set_air_above(solver, is_added) bind(c)
            import
            type(c_ptr), value :: solver
            integer(c_int), value :: is_added
        end function

        ! The arrays are (column), (column, layer), (column, level), (column, band) and (column, layer, band).
        integer(c_int) function gridlark_solar_run(solver, columns, mu0, co2, albedo_uv_direct, albedo_uv_diffuse, &
                albedo_nir_direct, albedo_nir_diffuse, pressure, temperature, humidity, ozone, cloud_fraction, &
                q_ice, q_liquid, q_rain, q_snow, r_ice, r_liquid, r_snow, aer_tau, aer_ssa, aer_g, &
                layers, first_middle_layer, first_low_layer, &
                net_all, net_clear, up_all, up_clear, net_band, direct_band, diffuse_band) bind(c)
            import
            type(c_ptr), value :: solver
            integer(c_int), value :: columns
            real(c_double), dimension(*), intent(in) :: mu0, co2, albedo_uv_direct, albedo_uv_diffuse, &
                albedo_nir_direct, albedo_nir_diffuse, pressure, temperature, humidity, ozone
            real(c_double), dimension(*), intent(in), optional :: cloud_fraction, q_ice, q_liquid, q_rain, q_snow, &
                r_ice, r_liquid, r_snow, aer_tau, aer_ssa, aer_g
            integer(c_int), dimension(*), intent(in), optional :: layers, first_middle_layer, first_low_layer
            real(c_double), dimension(*), intent(inout), optional :: net_all, net_clear, up_all, up_clear, &
                net_band, direct_band, diffuse_band
        end function

        subroutine gridlark_solar_destroy(solver) bind(c)
            import
            type(c_ptr), value :: solver
        end subroutine

        integer(c_int) function gridlark_solar_message(buffer, size) bind(c)
            import
            character(kind=c_char), intent(out), optional :: buffer(*)
            integer(c_int), value :: size
        end function

        integer(c_int) function gridlark_solar_warnings(buffer, size) bind(c)
            import
            character(kind=c_char), intent(out), optional :: buffer(*)
            integer(c_int), value :: size
        end function
    end interface

contains

    ! This thread's last error.
    function gridlark_solar_error() result(text)
        character(:), allocatable :: text
        text = text_of(gridlark_solar_message)
    end function

    ! The warnings of this thread's last run, one on each line. It is empty if there were none.
    function gridlark_solar_warning() result(text)
        character(:), allocatable :: text
        text = text_of(gridlark_solar_warnings)
    end function

    function text_of(copy) result(text)
        procedure(gridlark_solar_message) :: copy
        character(:), allocatable :: text
        integer(c_int) :: length
        length = copy(size=0)
        allocate(character(length + 1) :: text)
        length = copy(text, length + 1)
        text = text(:length)
    end function
end module
